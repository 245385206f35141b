# Two seeds of MADRL-ZX side by side. Its rule gains little from workers; see docs/cluster.md.
cluster-madrl-zx:
  run: MADRL-ZX
  env: offloading_v0
  stop: {num_env_steps_sampled_lifetime: 1000000}
  config:
    seed: {grid_search: [0, 1]}
