# SPOR with two workers, each with half of the worlds.
cluster-spor:
  run: SPOR
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    workers: 2
