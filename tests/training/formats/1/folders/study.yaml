title: A tiny study
env: offloading_v0
env_config: {slots: 4, users: {count: 2}, uavs: {count: 2}}
seeds: [0]
episodes: 3
methods:
  spor: {experiment: tiny.yaml}
  local: {policy: local}
figures:
  bars: {kind: bars}
