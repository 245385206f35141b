# Optuna samples SPOR's settings, on a third of its budget, and ASHA ends the poor trials early.
search-coverage:
  run: SPOR
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 200000}
  num_samples: 12
  search: {metric: reward, mode: max, episodes: 200}
  config:
    seed: 100 # apart from the seeds that are reported
    num_envs_per_env_runner: 50
    lr: {loguniform: [1e-4, 3e-3]}
    lambda_: {uniform: [0.7, 0.98]}
    gamma: {choice: [0.9, 0.95, 0.99]}
