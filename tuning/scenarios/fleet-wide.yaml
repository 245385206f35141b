# Three UAVs over an area that they cannot cover.
env: coverage_v0
env_config:
  area_m: [3500, 3500]
  uavs: {count: 3}
