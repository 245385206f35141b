# MADDPG with TD3's twin critics, delayed actors and noisy targets.
offloading-td3:
  run: MADDPG
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000}
  config:
    seed: 0
    twin_q: true
    policy_delay: 2
    target_noise: 0.2
