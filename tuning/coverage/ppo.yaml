# The SPOR paper's PPO baseline: SPOR, but actor and critic each have a trunk of their own.
coverage-ppo:
  run: SPOR
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    model_config: {vf_share_layers: false}
