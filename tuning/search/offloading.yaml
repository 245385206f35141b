# Optuna samples what the MADRL-ZX paper leaves open, on a fifth of the budget, and ASHA ends the poor trials early.
search-offloading:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 200000}
  num_samples: 10
  search: {metric: cost, mode: min, episodes: 200}
  config:
    seed: 100 # apart from the seeds that are reported
    action_penalty: {loguniform: [0.005, 0.5]}
    exploration_std: {uniform: [0.1, 0.5]}
    model_config:
      fcnet_hiddens: {choice: [[32, 32], [64, 64]]}
