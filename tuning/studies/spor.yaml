title: SPOR, reproduced
about: >
  The SPOR paper's four methods at its settings, with the planner and the set policy beside them. The figures that
  the paper reports are judged as bounds: a claim holds if we do at least as well. That one method beats
  another is judged by the sign alone, so compare the sizes too.
env: coverage_v0
seeds: [0, 1, 2, 3, 4]
columns: [reward, rate, service_ratio, distance_m, rate_fairness]
methods:
  spor: {experiment: ../coverage/spor.yaml}
  ppo: {experiment: ../coverage/ppo.yaml}
  ddpg: {experiment: ../coverage/ddpg.yaml}
  fixed: {policy: fixed}
  planner: {policy: planner}
  spor-set: {experiment: ../coverage/spor-set.yaml}
sweeps:
  users: {key: users.count, label: Users, values: [20, 30, 80], retrain: [spor, ppo, ddpg], seeds: [0, 1, 2], episodes: 300}
  demand:
    {key: demand.probability, label: Chance that an idle user starts a service, values: [0.2, 0.5, 0.8], seeds: [0, 1, 2], episodes: 300}
figures:
  learning-reward: {kind: learning, metric: reward, caption: The paper's figure 4.}
  learning-rate: {kind: learning, metric: rate, caption: The paper's figure 5.}
  learning-service: {kind: learning, metric: service_ratio, caption: The paper's figure 6.}
  learning-distance: {kind: learning, metric: distance_m, caption: The paper's figure 7.}
  service-users: {kind: sweep, sweep: users, metric: service_ratio, caption: The paper's figure 8.}
  service-demand: {kind: sweep, sweep: demand, metric: service_ratio, caption: The paper's figure 9.}
  reward-users: {kind: sweep, sweep: users, metric: reward}
  snapshot: {kind: snapshot, method: spor, caption: The paper's figure 10.}
claims:
  - {text: SPOR's reward, paper: "1.04", method: spor, above: 1.04, reason: &above_one "Above 1, which the paper's own formula cannot give."}
  - {text: PPO's reward, paper: "0.97", method: ppo, above: 0.97, reason: &beyond "Beyond even the planner. The paper gives neither its weights nor its path-loss constants."}
  - {text: DDPG's reward, paper: "0.93", method: ddpg, above: 0.93, reason: *beyond}
  - {text: The fixed UAV's reward, paper: "0.8", method: fixed, above: 0.8, reason: "With the paper's own rate and service for it, no weights give this."}
  - {text: SPOR's rate, paper: "0.7", method: spor, metric: rate, above: 0.7, reason: &flat "A flat network does not learn to hover above one user and favour it, as the planner and the set policy do."}
  - {text: PPO's rate, paper: "0.58", method: ppo, metric: rate, above: 0.58, reason: *flat}
  - {text: DDPG's rate, paper: "0.47", method: ddpg, metric: rate, above: 0.47, reason: *flat}
  - {text: The fixed UAV's rate is this low, paper: "0.2", method: fixed, metric: rate, below: 0.25, reason: "A link at the SNR threshold already carries more."}
  - {text: SPOR's service ratio, paper: "0.82", method: spor, metric: service_ratio, above: 0.82, reason: &reach "One UAV's reach does not hold so many of a fresh uniform layout. The paper may have kept one layout."}
  - {text: PPO's service ratio, paper: "0.64", method: ppo, metric: service_ratio, above: 0.64}
  - {text: DDPG's service ratio, paper: "0.55", method: ddpg, metric: service_ratio, above: 0.55}
  - {text: The fixed UAV's service ratio, paper: "0.28", method: fixed, metric: service_ratio, above: 0.28}
  - {text: SPOR's distance in metres, paper: "650", method: spor, metric: distance_m, below: 650, reason: &centre "It hovers near the middle, which is this far from a fresh uniform layout."}
  - {text: PPO's distance in metres, paper: "740", method: ppo, metric: distance_m, below: 740, reason: *centre}
  - {text: DDPG's distance in metres, paper: "800", method: ddpg, metric: distance_m, below: 800}
  - {text: The fixed UAV's distance in metres (its place was chosen to match), paper: "1,240", method: fixed, metric: distance_m, below: 1240}
  - {text: SPOR's reward is above PPO's, paper: "+0.07", method: spor, against: ppo, above: 0, reason: &same "Both end up hovering near the middle, and neither learns whom to favour."}
  - {text: SPOR's reward is above DDPG's, paper: "+0.11", method: spor, against: ddpg, above: 0, reason: *same}
  - {text: SPOR's reward is above the fixed UAV's, paper: "+0.24", method: spor, against: fixed, above: 0}
  - {text: SPOR's service falls little from 20 to 80 users, paper: "0.82 to 0.77", method: spor, metric: service_ratio, sweep: users, at: 80, against_at: 20, above: -0.05, reason: "A flat network has more entries to learn with more users, in the same budget."}
  - {text: SPOR's service falls little from demand 0.2 to 0.8, paper: "0.85 to 0.8", method: spor, metric: service_ratio, sweep: demand, at: 0.8, against_at: 0.2, above: -0.05}
