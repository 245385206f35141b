mappo-set:
  run: MAPPO
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 192000}
  config:
    seed: 0
    network: set
    lr: 0.003
    sgdr_period_steps: 192000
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
    env_config:
      area_m: [3500, 3500]
      uavs: {count: 3}
    workers: 1
