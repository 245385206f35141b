# mappo.yaml with a memory, for a sensing range.
relay-mappo-memory:
  run: MAPPO
  env: relay_v0
  stop: {num_env_steps_sampled_lifetime: 960000}
  config:
    seed: 0
    env_config: {interface: {actions: discrete, sensing_m: 1500}}
    model_config: {fcnet_hiddens: [128, 128], head_fcnet_hiddens: [64], memory: gru, max_seq_len: 20}
    lr: 1e-3
    sgdr_period_steps: 960000 # one cosine, down to 0
    gamma: 0.95
    entropy_coeff: 0
    worlds_per_seed: 4
    train_batch_size: 2000
    minibatch_size: 250
    num_epochs: 1
