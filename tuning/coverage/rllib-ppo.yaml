# One of RLlib's own algorithms, with RLlib's own settings. APPO and SAC run likewise.
coverage-rllib-ppo:
  run: PPO
  env: coverage_v0
  stop: {timesteps_total: 200000}
  config:
    seed: 0
    num_envs_per_env_runner: 16
    lr: 3e-4
    lambda: 0.95
    train_batch_size_per_learner: 4000
    minibatch_size: 250
    num_epochs: 3
    model_config: {fcnet_hiddens: [256, 256], fcnet_activation: relu, free_log_std: true}
