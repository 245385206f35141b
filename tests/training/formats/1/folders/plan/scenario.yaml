env: coverage_v0
env_config:
  radio: {noise_dbm: -97.0}
  users:
    mobility: {kind: static}
    layout:
      kind: site
      positions_m:
      - [-54.82, -110.608]
      - [54.819, 110.608]
      people: [30, 12]
  uavs:
    start_m:
    - [155.0, 211.0, 100.0]
