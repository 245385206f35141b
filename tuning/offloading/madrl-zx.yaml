# MADRL-ZX. The paper's values are written out; they are also the defaults.
offloading-madrl-zx:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000} # 25,000 episodes; the paper gives no budget
  config:
    seed: 0
    actor_lr: 1e-4
    critic_lr: 2e-4
    gamma: 0.95
    tau: 0.001
    train_batch_size: 64
    replay_buffer_config: {capacity: 20000, alpha: 0.6, beta: 0.4}
