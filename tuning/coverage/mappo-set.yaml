# The set network for a fleet. For another fleet, add --env tuning/scenarios/fleet-villages.yaml.
coverage-mappo-set:
  run: MAPPO
  env: ../scenarios/fleet-wide.yaml
  stop: {num_env_steps_sampled_lifetime: 192000}
  config:
    seed: 0
    network: set
    lr: 3e-3
    sgdr_period_steps: 192000 # one cosine, down to 0
    gamma: 0.95
    lambda_: 0.8
    entropy_coeff: 0
    value_scale: 1
    num_envs_per_env_runner: 32
    worlds_per_seed: 4
    twin_worlds: true
    train_batch_size: 1024
    minibatch_size: 128
    num_epochs: 1
