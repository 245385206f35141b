tiny:
  run: SPOR
  env: offloading_v0
  stop: {training_iteration: 1}
  config:
    seed: 0
    train_batch_size: 8
    num_envs_per_env_runner: 2
    model_config: {fcnet_hiddens: [2], head_fcnet_hiddens: [2]}
    env_config: {slots: 4, users: {count: 2}, uavs: {count: 2}}
