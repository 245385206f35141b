# MAPPO with the set network and two workers, each with half of the worlds and of every minibatch.
cluster-relay-mappo-set:
  run: MAPPO
  env: relay_v0
  stop: {num_env_steps_sampled_lifetime: 3840000}
  config:
    seed: 0
    workers: 2
    network: set
    lr: 3e-3
    sgdr_period_steps: 3840000 # one cosine, down to 0
    gamma: 0.97
    lambda_: 0.8
    entropy_coeff: 0
    value_scale: 1
    num_envs_per_env_runner: 128
    worlds_per_seed: 4
    train_batch_size: 5120
    minibatch_size: 256
    num_epochs: 1
