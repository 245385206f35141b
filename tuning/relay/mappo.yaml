# MAPPO with a flat network, on the discrete actions.
relay-mappo:
  run: MAPPO
  env: relay_v0
  stop: {num_env_steps_sampled_lifetime: 960000}
  config:
    seed: 0
    env_config: {interface: {actions: discrete}}
    model_config: {fcnet_hiddens: [128, 128], head_fcnet_hiddens: [64]}
    lr: 1e-3
    sgdr_period_steps: 960000 # one cosine, down to 0
    gamma: 0.95
    entropy_coeff: 0
    worlds_per_seed: 4
    train_batch_size: 2000
    minibatch_size: 250
    num_epochs: 1
