ddpg:
  run: DDPG
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    training_intensity: 1.2843
    env_config: {}
