# MADRL-ZX with two remote runners: three CPUs in all.
cluster-madrl-zx:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000}
  config:
    seed: 0
    num_env_runners: 2
    num_envs_per_env_runner: 10
