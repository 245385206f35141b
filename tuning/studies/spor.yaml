title: SPOR, reproduced
about: >
  The SPOR paper's four methods at its settings, with the plain centre rule and the planner beside them. The paper does
  not say whether its users start in new places in each episode, so every claim is judged under both readings: on fresh
  layouts, and on one kept layout. SPOR, PPO and DDPG each get the paper's 3,000 episodes and 12,000 updates, at every
  point. The figures that the paper reports are judged as bounds: a claim holds if we do at least as well. That one
  method beats another is judged by the sign alone, so compare the sizes too.
references:
  - >
    Chu, Zhang and others, "Trajectory Optimization and Resource Allocation for UAV-Assisted Emergency Communication
    Networks", Drones 10(4), 233, 2026. doi:10.3390/drones10040233
seeds: [0, 1, 2, 3, 4]
cases:
  fresh: &fresh
    env: coverage_v0
    columns: [reward, rate, service_ratio, distance_m, rate_fairness]
    methods:
      <<: &both
        spor: {experiment: ../coverage/spor.yaml}
        ppo: {experiment: ../coverage/ppo.yaml}
        ddpg: {experiment: ../coverage/ddpg.yaml}
        fixed: {policy: fixed}
        centre: {policy: centre}
        planner: {policy: planner}
      spor-set: {experiment: ../coverage/spor-set.yaml}
    sweeps:
      users: {<<: &retrained {retrain: [spor, ppo, ddpg], episodes: 300}, key: users.count, label: Users, values: [20, 30, 50, 80]}
      demand: {<<: *retrained, key: demand.probability, label: Chance that an idle user starts a service, values: [0.2, 0.5, 0.8]}
  kept: {<<: *fresh, keep_layout: true, methods: *both}
figures:
  learning-reward: {kind: learning, case: fresh, metric: reward, caption: The paper's figure 4.}
  learning-rate: {kind: learning, case: fresh, metric: rate, caption: The paper's figure 5.}
  learning-service: {kind: learning, case: fresh, metric: service_ratio, caption: The paper's figure 6.}
  learning-distance: {kind: learning, case: fresh, metric: distance_m, caption: The paper's figure 7.}
  service-users: {kind: sweep, case: fresh, sweep: users, metric: service_ratio, caption: The paper's figure 8.}
  service-demand: {kind: sweep, case: fresh, sweep: demand, metric: service_ratio, caption: The paper's figure 9.}
  reward-users: {kind: sweep, case: fresh, sweep: users, metric: reward}
  snapshot: {kind: snapshot, case: fresh, method: spor, caption: The paper's figure 10.}
  kept-learning-reward: {kind: learning, case: kept, metric: reward, caption: The paper's figure 4.}
  kept-learning-rate: {kind: learning, case: kept, metric: rate, caption: The paper's figure 5.}
  kept-learning-service: {kind: learning, case: kept, metric: service_ratio, caption: The paper's figure 6.}
  kept-learning-distance: {kind: learning, case: kept, metric: distance_m, caption: The paper's figure 7.}
  kept-service-users: {kind: sweep, case: kept, sweep: users, metric: service_ratio, caption: The paper's figure 8.}
  kept-service-demand: {kind: sweep, case: kept, sweep: demand, metric: service_ratio, caption: The paper's figure 9.}
  kept-snapshot: {kind: snapshot, case: kept, method: spor, caption: The paper's figure 10.}
claims:
  - {text: SPOR's reward, paper: "1.04", case: &readings [fresh, kept], method: spor, above: 1.04, reason: "The paper's own formula cannot give more than 1."}
  - {text: PPO's reward, paper: "0.97", case: *readings, method: ppo, above: 0.97, reason: &beyond "Even the planner gets only 0.75. The paper gives neither its reward's weights nor its path-loss constants, so its scale may be another."}
  - {text: DDPG's reward, paper: "0.93", case: *readings, method: ddpg, above: 0.93, reason: *beyond}
  - {text: The fixed UAV's reward, paper: "0.8", case: *readings, method: fixed, above: 0.8, reason: "With the paper's own rate and service for it, no weights give this."}
  - {text: SPOR's rate, paper: "0.7", case: *readings, method: spor, metric: rate, above: 0.7, reason: &flat "The rate comes from hovering above one user and favouring it. A flat network learns that for one layout, but not for users who are somewhere new in each episode: it then stays near the middle."}
  - {text: PPO's rate, paper: "0.58", case: *readings, method: ppo, metric: rate, above: 0.58, reason: *flat}
  - {text: DDPG's rate, paper: "0.47", case: *readings, method: ddpg, metric: rate, above: 0.47, reason: *flat}
  - {text: The fixed UAV's rate is this low, paper: "0.2", case: *readings, method: fixed, metric: rate, below: 0.25, reason: "A link at the SNR threshold already carries more."}
  - text: SPOR's service ratio
    paper: "0.82"
    case: *readings
    method: spor
    metric: service_ratio
    above: 0.82
    reason:
      fresh: From the middle, the UAV's reach covers about 70% of the area, and the corners stay out of it.
      kept: &layout The layout decides this more than the method does, and five layouts differ widely. The paper's one may have been kinder.
  - {text: PPO's service ratio, paper: "0.64", case: *readings, method: ppo, metric: service_ratio, above: 0.64, reason: {kept: &spread "The layout decides this more than the method does, and five layouts differ widely."}}
  - {text: DDPG's service ratio, paper: "0.55", case: *readings, method: ddpg, metric: service_ratio, above: 0.55}
  - {text: The fixed UAV's service ratio, paper: "0.28", case: *readings, method: fixed, metric: service_ratio, above: 0.28, reason: {kept: *spread}}
  - {text: SPOR's distance in metres, paper: "650", case: *readings, method: spor, metric: distance_m, below: 650, reason: {fresh: &centre "It stays near the middle, which is 765 m from the average point of the area.", kept: *layout}}
  - {text: PPO's distance in metres, paper: "740", case: *readings, method: ppo, metric: distance_m, below: 740, reason: {fresh: *centre, kept: *spread}}
  - {text: DDPG's distance in metres, paper: "800", case: *readings, method: ddpg, metric: distance_m, below: 800, reason: {kept: *spread}}
  - {text: The fixed UAV's distance in metres (its place was chosen to match), paper: "1,240", case: *readings, method: fixed, metric: distance_m, below: 1240, reason: {kept: *spread}}
  - {text: SPOR's reward is above PPO's, paper: "+0.07", case: *readings, method: spor, against: ppo, above: 0, reason: {fresh: "Both have settled near the middle within a fifth of the budget, so SPOR's shared trunk, which is all that sets it apart, has nothing left to gain."}}
  - {text: SPOR's reward is above DDPG's, paper: "+0.11", case: *readings, method: spor, against: ddpg, above: 0, reason: {fresh: "Given as many updates, DDPG finds the same place near the middle.", kept: "DDPG too learns to hover above one user and favour it. The gap varies from layout to layout."}}
  - {text: SPOR's reward is above the fixed UAV's, paper: "+0.24", case: *readings, method: spor, against: fixed, above: 0}
  - {text: SPOR's service falls little from 20 to 80 users, paper: "0.82 to 0.77", case: *readings, method: spor, metric: service_ratio, sweep: users, at: 80, against_at: 20, above: -0.05, reason: {kept: "Twenty users can happen to stand close together, and eighty hardly do. How much that is worth varies from layout to layout."}}
  - {text: SPOR's service falls little from demand 0.2 to 0.8, paper: "0.85 to 0.8", case: *readings, method: spor, metric: service_ratio, sweep: demand, at: 0.8, against_at: 0.2, above: -0.05, reason: {kept: "The change varies too much between five layouts to tell."}}
  - {text: SPOR's reward is above that of the plain centre rule, paper: none, case: *readings, method: spor, against: centre, above: 0}
