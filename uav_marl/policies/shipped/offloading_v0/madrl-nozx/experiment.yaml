madrl-nozx:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000}
  config:
    seed: 0
    env_config:
      interface: {normalize: false}
