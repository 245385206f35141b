# MAPPO with the set network, in 4,096 relay worlds that live on a GPU. No GPU has run it; see docs/cluster.md.
gpu-relay-mappo-set:
  run: MAPPO
  env: relay_v0
  stop: {num_env_steps_sampled_lifetime: 19660800} # 40 iterations
  config:
    seed: 0
    num_gpus_per_learner: 1
    worlds_on_device: true
    network: set
    lr: 3e-3
    sgdr_period_steps: 19660800 # one cosine, down to 0
    gamma: 0.97
    lambda_: 0.8
    entropy_coeff: 0
    value_scale: 1
    num_envs_per_env_runner: 4096
    worlds_per_seed: 4
    train_batch_size: 163840
    minibatch_size: 2048
    num_epochs: 1
