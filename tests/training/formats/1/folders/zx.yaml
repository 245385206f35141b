zx:
  run: MADRL-ZX
  env: offloading_v0
  config:
    seed: 0
    num_envs_per_env_runner: 2
    num_steps_sampled_before_learning_starts: 0
    model_config: {fcnet_hiddens: [4]}
    env_config: {slots: 4, users: {count: 2}, uavs: {count: 2}}
