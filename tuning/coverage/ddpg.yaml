# The SPOR paper's DDPG baseline.
coverage-ddpg:
  run: DDPG
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    training_intensity: 2 # an update of 64 for every 32 steps
    action_penalty: 1
