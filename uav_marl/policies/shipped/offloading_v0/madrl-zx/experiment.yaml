madrl-zx:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000}
  config:
    seed: 0
    actor_lr: 0.0001
    critic_lr: 0.0002
    gamma: 0.95
    tau: 0.001
    train_batch_size: 64
    replay_buffer_config: {capacity: 20000, alpha: 0.6, beta: 0.4}
    env_config: {}
