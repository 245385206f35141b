title: Beyond the papers
about: >
  The papers' future work (fleets in coverage, and 3-D flight in offloading), coverage with a reward that is fair to
  users, and offloading with its paper's reward read literally. The claims are this project's own.
seeds: [0, 1, 2]
episodes: 300
cases:
  fleet-wide: &fleet
    env: ../scenarios/fleet-wide.yaml
    columns: &coverage [reward, rate, service_ratio, distance_m, rate_fairness, cancelled_moves]
    methods:
      random: {policy: random}
      centre: {policy: centre}
      centroid: {policy: centroid}
      planner: {policy: planner}
      mappo-set: {experiment: ../coverage/mappo-set.yaml}
  fleet-villages: {<<: *fleet, env: ../scenarios/fleet-villages.yaml}
  fleet-one-band: {<<: *fleet, env: ../scenarios/fleet-one-band.yaml}
  fair-reward:
    env: coverage_v0
    env_config: {reward: {throughput: fair}}
    columns: *coverage
    methods:
      random: {policy: random}
      centre: {policy: centre}
      spor: {experiment: ../coverage/spor.yaml}
      planner: {policy: planner}
      spor-set: {experiment: ../coverage/spor-set.yaml}
  offloading-3d: &offloading
    env: ../scenarios/offloading-3d.yaml
    columns: [reward, cost, fairness, missed_deadlines, offloaded_share, flight_energy_j]
    methods:
      random: {policy: random}
      local: {policy: local}
      hotspots: {policy: hotspots}
      planner: {policy: planner}
      mappo-set: {experiment: ../offloading/mappo-set.yaml}
  literal-reward:
    <<: *offloading
    env: offloading_v0
    env_config: {reward: {energy_unit_j: 1, missed_deadline: 0, cancelled_move: 0}}
figures:
  fleet-wide: {kind: learning, case: fleet-wide}
  fleet-villages: {kind: learning, case: fleet-villages}
  fleet-villages-snapshot: {kind: snapshot, case: fleet-villages, method: mappo-set}
  fleet-one-band: {kind: learning, case: fleet-one-band}
  fair-reward: {kind: bars, case: fair-reward, metric: rate_fairness}
  offloading-3d: {kind: learning, case: offloading-3d}
  literal-reward: {kind: bars, case: literal-reward, metric: offloaded_share}
claims:
  - {text: "Wide area: the set policy's reward above flying to k-means centroids", paper: none, case: fleet-wide, method: mappo-set, against: centroid, above: 0}
  - {text: "Villages: the same", paper: none, case: fleet-villages, method: mappo-set, against: centroid, above: 0}
  - {text: "One band: the same", paper: none, case: fleet-one-band, method: mappo-set, against: centroid, above: 0}
  - {text: The fair reward makes the planner's rates fair, paper: none, case: fair-reward, method: planner, metric: rate_fairness, above: 0.9, reason: "It still heads for one user, as suits the sum of rates. The set policy is fairer, and scores more."}
  - {text: "In 3-D, the set policy's cost is within 4 % of the planner's", paper: none, case: offloading-3d, method: mappo-set, against: planner, metric: cost, percent: true, below: 4}
  - {text: The literal reward is won by offloading next to nothing, paper: none, case: literal-reward, method: planner, metric: offloaded_share, below: 0.01}
