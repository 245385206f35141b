# Offloading with free height. The UAVs start at 40 m, so that height is a real choice.
env: offloading_v0
env_config:
  uavs:
    altitude_m: [20, 60]
    start_m: [[20, 100, 40], [50, 100, 40], [100, 100, 40]]
