ppo:
  run: SPOR
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    model_config: {vf_share_layers: false}
    env_config: {}
    workers: 1
