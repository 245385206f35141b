mappo-set:
  run: MAPPO
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 512000}
  config:
    seed: 0
    network: set
    lr: 0.003
    sgdr_period_steps: 512000
    gamma: 0.97
    lambda_: 0.85
    entropy_coeff: 0
    value_scale: 1
    num_envs_per_env_runner: 64
    worlds_per_seed: 4
    twin_worlds: true
    train_batch_size: 2560
    minibatch_size: 256
    num_epochs: 1
    env_config: {}
    workers: 1
