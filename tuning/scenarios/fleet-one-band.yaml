# Three UAVs on one band, so that each interferes with the others.
env: coverage_v0
env_config:
  uavs: {count: 3}
  radio: {spectrum: shared, snr_threshold_db: 3}
