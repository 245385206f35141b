spor:
  run: SPOR
  env: coverage_v0
  stop: {num_env_steps_sampled_lifetime: 600000}
  config:
    seed: 0
    lr: 0.0003
    gamma: 0.99
    lambda_: 0.95
    clip_param: 0.2
    vf_loss_coeff: 0.5
    entropy_coeff: 0.01
    grad_clip: 0.5
    model_config:
      fcnet_hiddens: [256, 256]
      head_fcnet_hiddens: [128]
      vf_share_layers: true
    env_config: {}
    workers: 1
