title: MADRL-ZX, reproduced
about: >
  The MADRL-ZX paper's four methods, with uniform-replay MADDPG, the planner and the set policy beside them. The
  paper's total cost is the negative reward, so it includes the fairness bonus; cost is shown beside it. To save time,
  the two sweeps that retrain give all three methods a quarter of the default number of updates.
env: offloading_v0
seeds: [0, 1, 2, 3, 4]
columns: [reward, cost, fairness, missed_deadlines, total_delay_s, energy_j]
methods:
  madrl-zx: {experiment: ../offloading/madrl-zx.yaml}
  madrl-nozx: {experiment: ../offloading/madrl-nozx.yaml}
  ddpg: {experiment: ../offloading/ddpg.yaml}
  random: {policy: random}
  maddpg: {experiment: ../offloading/maddpg.yaml}
  planner: {policy: planner}
  mappo-set: {experiment: ../offloading/mappo-set.yaml}
sweeps:
  users: {key: users.count, label: Users, values: [10, 30, 90], retrain: &papers [madrl-zx, madrl-nozx, ddpg], config: &fewer {training_intensity: 4}, skip: [maddpg], seeds: [0, 1, 2]}
  bandwidth: {key: radio.bandwidth_mhz, label: Bandwidth (MHz), values: [1, 3, 5, 10, 15], skip: [maddpg], seeds: [0, 1, 2], episodes: 500}
  cycles: {key: tasks.gigacycles, label: Size of every task (gigacycles), values: [1, 1.4, 1.8, 2.2, 2.6], skip: [maddpg], seeds: [0, 1, 2], episodes: 500}
  weight: {key: reward.energy_weight, label: Weight of energy (λ), values: [0.2, 0.5, 0.8], retrain: *papers, config: *fewer, skip: [maddpg], seeds: [0, 1, 2]}
figures:
  learning-reward: {kind: learning, metric: reward}
  total-cost-users: {kind: sweep, sweep: users, metric: total_cost}
  cost-users: {kind: sweep, sweep: users, metric: cost}
  fairness-users: {kind: sweep, sweep: users, metric: fairness}
  energy-bandwidth: {kind: sweep, sweep: bandwidth, metric: energy_j}
  total-cost-cycles: {kind: sweep, sweep: cycles, metric: total_cost}
  delay-weight: {kind: sweep, sweep: weight, metric: total_delay_s}
claims:
  - {text: "At 90 users, total cost against random", paper: "−77 %", method: madrl-zx, against: random, metric: total_cost, sweep: users, at: 90, percent: true, below: -77, reason: "Even the planner falls short, and the actors stay well behind it."}
  - {text: "The same for the planner, for scale", paper: "−77 %", method: planner, against: random, metric: total_cost, sweep: users, at: 90, percent: true, below: -77, reason: "Much of the cost is delay and server energy, and saving one spends the other."}
  - {text: "At 90 users, total cost against DDPG", paper: "−46 %", method: madrl-zx, against: ddpg, metric: total_cost, sweep: users, at: 90, percent: true, below: -46, reason: &ddpg "Given the same care, one controller trails three actors by less than the spread between seeds."}
  - {text: Fairness stays high with any number of users, paper: "above 0.95", method: madrl-zx, metric: fairness, sweep: users, above: 0.95, reason: "The actors learn where to fly, but not to balance each slot's loads."}
  - {text: Energy falls from 1 to 15 MHz, paper: a little, method: madrl-zx, metric: energy_j, sweep: bandwidth, at: 15, against_at: 1, percent: true, below: 0, reason: "Sending costs less, but on a narrow band the turns overrun the hover, so less is offloaded to the costly servers."}
  - {text: "At 2.6 gigacycles, total cost against NOZX", paper: "−34 %", method: madrl-zx, against: madrl-nozx, metric: total_cost, sweep: cycles, at: 2.6, percent: true, below: -34}
  - {text: "At 2.6 gigacycles, total cost against DDPG", paper: "−42 %", method: madrl-zx, against: ddpg, metric: total_cost, sweep: cycles, at: 2.6, percent: true, below: -42, reason: *ddpg}
  - {text: "The least delay at every λ, in seconds against the best rival", paper: below 0, method: madrl-zx, against: [madrl-nozx, ddpg, random], metric: total_delay_s, sweep: weight, below: 0, reason: *ddpg}
  - {text: "A larger λ lowers delay, in seconds from 0.2 to 0.8", paper: below 0, method: madrl-zx, metric: total_delay_s, sweep: weight, at: 0.8, against_at: 0.2, below: 0, reason: "In the paper's own formula λ weighs energy, so a larger one cares less for delay."}
  - {text: Prioritized replay raises the reward, paper: above 0, method: madrl-zx, against: maddpg, above: 0, reason: The gap is within the spread between seeds.}
  - {text: Normalizing raises the reward, paper: above 0, method: madrl-zx, against: madrl-nozx, above: 0}
