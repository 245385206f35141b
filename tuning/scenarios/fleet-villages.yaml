# Three UAVs for six villages, which lie elsewhere in each episode.
env: coverage_v0
env_config:
  area_m: [4000, 4000]
  uavs: {count: 3}
  users:
    count: 60
    layout: {kind: hotspots, count: 6, spread_m: 300}
