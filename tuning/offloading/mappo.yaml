# SPOR's rule for a team: one flat actor for all, and a critic that sees the state.
offloading-mappo:
  run: MAPPO
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 400000}
  config:
    seed: 0
    gamma: 0.95
    sgdr_period_steps: 400000
    worlds_per_seed: 4
