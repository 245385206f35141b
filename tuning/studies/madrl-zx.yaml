title: MADRL-ZX, reproduced
about: >
  The MADRL-ZX paper's four methods, with uniform-replay MADDPG, the plain hotspots rule, the planner and the set policy
  beside them. The paper's total cost is the negative reward, so it includes the fairness bonus; cost is shown beside
  it. MADRL-ZX, NOZX, DDPG and MADDPG each get a million steps and 31,187 updates. They are trained anew,
  on that budget, for each number of users and each λ, and are tested as trained over bandwidths and task sizes.
  We have not seen the original paper. The method, the settings and the claims are from an unsigned English account of
  it, which may leave out what the original gives, so each verdict is on that account.
references:
  - >
    Huang Zixiang and Zhang Xinyou, 应急场景下多无人机协同辅助计算卸载策略 (a strategy for cooperative computation
    offloading by several UAVs in emergencies), 传感器与微系统 45(5), 142–148, 2026. The details are from another paper's
    list of references.
env: offloading_v0
seeds: [0, 1, 2, 3, 4]
columns: [reward, cost, fairness, missed_deadlines, total_delay_s, energy_j]
methods:
  madrl-zx: {experiment: ../offloading/madrl-zx.yaml}
  madrl-nozx: {experiment: ../offloading/madrl-nozx.yaml}
  ddpg: {experiment: ../offloading/ddpg.yaml}
  random: {policy: random}
  maddpg: {experiment: ../offloading/maddpg.yaml}
  hotspots: {policy: hotspots}
  planner: {policy: planner}
  mappo-set: {experiment: ../offloading/mappo-set.yaml}
sweeps:
  users: {<<: &swept {skip: [maddpg], seeds: [0, 1, 2]}, key: users.count, label: Users, values: [10, 30, 60, 90], retrain: &papers [madrl-zx, madrl-nozx, ddpg]}
  bandwidth: {<<: *swept, key: radio.bandwidth_mhz, label: Bandwidth (MHz), values: [1, 3, 5, 10, 15], episodes: 500}
  cycles: {<<: *swept, key: tasks.gigacycles, label: Size of every task (gigacycles), values: [1, 1.4, 1.8, 2.2, 2.6], episodes: 500}
  weight: {<<: *swept, key: reward.energy_weight, label: Weight of energy (λ), values: [0.2, 0.5, 0.8], retrain: *papers}
figures:
  learning-reward: {kind: learning, metric: reward}
  total-cost-users: {kind: sweep, sweep: users, metric: total_cost}
  cost-users: {kind: sweep, sweep: users, metric: cost}
  fairness-users: {kind: sweep, sweep: users, metric: fairness}
  energy-bandwidth: {kind: sweep, sweep: bandwidth, metric: energy_j}
  total-cost-cycles: {kind: sweep, sweep: cycles, metric: total_cost}
  delay-weight: {kind: sweep, sweep: weight, metric: total_delay_s}
claims:
  - {text: "At 90 users, total cost against random", paper: "−77 %", method: madrl-zx, against: random, metric: total_cost, sweep: users, at: 90, percent: true, below: -77, reason: "Even the planner falls short, and the actors come within a few points of it."}
  - {text: "The same for the planner, for scale", paper: "−77 %", method: planner, against: random, metric: total_cost, sweep: users, at: 90, percent: true, below: -77, reason: "Much of the cost is delay and server energy, and saving one spends the other."}
  - {text: "At 90 users, total cost against DDPG", paper: "−46 %", method: madrl-zx, against: ddpg, metric: total_cost, sweep: users, at: 90, percent: true, below: -46, reason: &ddpg "Given the same care, one controller learns what three actors do: fly to the three hotspots, and offload a nearly constant share."}
  - {text: Fairness stays high with any number of users, paper: "above 0.95", method: madrl-zx, metric: fairness, sweep: users, above: 0.95, reason: "It is above 0.95 from 30 users up. The actors offload a nearly constant share, so loads even out only where a hotspot has many tasks."}
  - {text: Energy falls from 1 to 15 MHz, paper: a little, method: madrl-zx, metric: energy_j, sweep: bandwidth, at: 15, against_at: 1, percent: true, below: 0, reason: "From 3 MHz up it is all but flat, as sending is a tiny part of it. At 1 MHz the turns overrun the hover, so less is offloaded to the costly servers."}
  - {text: "At 2.6 gigacycles, total cost against NOZX", paper: "−34 %", method: madrl-zx, against: madrl-nozx, metric: total_cost, sweep: cycles, at: 2.6, percent: true, below: -34}
  - {text: "At 2.6 gigacycles, total cost against DDPG", paper: "−42 %", method: madrl-zx, against: ddpg, metric: total_cost, sweep: cycles, at: 2.6, percent: true, below: -42, reason: *ddpg}
  - {text: "The least delay at every λ, in seconds against the best rival", paper: below 0, method: madrl-zx, against: [madrl-nozx, ddpg, random], metric: total_delay_s, sweep: weight, below: 0, reason: "At λ = 0.2 DDPG offloads more, and so has less delay. At the other two they are level."}
  - {text: "A larger λ lowers delay, in seconds from 0.2 to 0.8", paper: below 0, method: madrl-zx, metric: total_delay_s, sweep: weight, at: 0.8, against_at: 0.2, below: 0, reason: "In the paper's own formula λ weighs energy, so a larger one cares less for delay."}
  - {text: Prioritized replay raises the reward, paper: above 0, method: madrl-zx, against: maddpg, above: 0, reason: The gap is within the spread between seeds.}
  - {text: Normalizing raises the reward, paper: above 0, method: madrl-zx, against: madrl-nozx, above: 0}
  - {text: "Its reward is above that of the plain hotspots rule", paper: none, method: madrl-zx, against: hotspots, above: 0, reason: "It learns much the same rule: it parks over the hotspots, and hardly fits the offloaded share to each task, which is where the planner gains."}
