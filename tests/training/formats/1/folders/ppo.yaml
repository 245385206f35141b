rllibs-own:
  run: PPO
  env: offloading_v0
  stop: {training_iteration: 1}
  config:
    seed: 0
    train_batch_size: 8
    minibatch_size: 8
    num_epochs: 1
    model_config: {fcnet_hiddens: [2]}
    env_config: {slots: 4, users: {count: 1}, uavs: {count: 2}}
