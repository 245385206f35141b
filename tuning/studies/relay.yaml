title: Relay
about: >
  The relay scenario's plain rules, its planner and the set policy, with the two papers' flat methods beside them. The set
  policy trains for 3,840,000 steps, flat MAPPO for 960,000, and MADRL-ZX for 240,000, which takes about as long as flat
  MAPPO. Both flat methods are still improving then. The set policies of the cases "discount" and "waiting" get 384,000
  steps. The claims are this project's own.
env: relay_v0
seeds: [0, 1, 2]
columns: &columns [reward, reach_ratio, mean_offline_s, in_the_air, connected, energy_j]
methods:
  mappo-set: {experiment: ../relay/mappo-set.yaml}
  planner: {policy: planner}
  static: {policy: static}
  greedy: {policy: greedy}
  centroid: {policy: centroid}
  mappo: {experiment: ../relay/mappo.yaml}
  madrl-zx: {experiment: {run: MADRL-ZX, stop: {num_env_steps_sampled_lifetime: 240000}}}
  random: {policy: random}
sweeps:
  fleet: {<<: &swept {skip: [mappo, madrl-zx, random], episodes: 100}, key: uavs.count, label: UAVs, values: [2, 4, 6, 8]}
  backhaul: {<<: *swept, key: backhaul.range_m, label: Range of the backhaul (m), values: [1000, 1500, 2000, 3000]}
  battery: {<<: *swept, key: energy.battery_kj, label: Battery (kJ), values: [150, 300, 600]}
cases:
  larger:
    env: relay_v0
    env_config: {uavs: {count: 9}, users: {count: 95, layout: {kind: villages, count: 6}}}
    episodes: 200
    columns: *columns
    methods:
      mappo-set: {policy: mappo-set}
      planner: {policy: planner}
      static: {policy: static}
      greedy: {policy: greedy}
  discount:
    env: relay_v0
    episodes: 300
    columns: *columns
    methods:
      gamma-0.97: &short
        experiment: &experiment
          run: MAPPO
          stop: {num_env_steps_sampled_lifetime: 384000}
          config: &config
            network: set
            lr: 3e-3
            sgdr_period_steps: 384000
            gamma: 0.97
            lambda_: 0.8
            entropy_coeff: 0
            value_scale: 1
            num_envs_per_env_runner: 128
            worlds_per_seed: 4
            train_batch_size: 5120
            minibatch_size: 256
            num_epochs: 1
      gamma-0: {experiment: {<<: *experiment, config: {<<: *config, gamma: 0}}}
  sensing:
    env: relay_v0
    env_config: {interface: {sensing_m: 1500}}
    columns: *columns
    methods:
      no-memory: {experiment: ../relay/mappo.yaml}
      memory: {experiment: ../relay/mappo-memory.yaml}
      random: {policy: random}
  waiting:
    env: relay_v0
    env_config: {uavs: {count: 3}, reward: {waiting: 4}}
    episodes: 300
    columns: [reward, service_ratio, mean_offline_s, longest_offline_s]
    methods:
      retrained: *short
      mappo-set: {policy: mappo-set}
      planner: {policy: planner}
      static: {policy: static}
      greedy: {policy: greedy}
figures:
  methods: {kind: bars}
  learning: {kind: learning}
  fleet: {kind: sweep, sweep: fleet}
  backhaul: {kind: sweep, sweep: backhaul}
  battery: {kind: sweep, sweep: battery}
  discount: {kind: learning, case: discount}
  sensing: {kind: learning, case: sensing}
  waiting: {kind: bars, case: waiting, metric: mean_offline_s}
claims:
  - {text: The planner's reward, paper: none, method: planner, above: 0.86}
  - {text: The set policy's reward, paper: none, method: mappo-set, above: 0.92}
  - text: The set policy is ahead of the planner
    paper: none
    method: mappo-set
    against: planner
    above: 0
    reason: It stays just behind. The planner plays each choice forward before it takes one, and the network does not.
  - {text: "With 9 UAVs, 6 villages and 95 users, the set policy leads greedy", paper: none, case: larger, method: mappo-set, against: greedy, above: 0.2}
  - {text: "So does the planner", paper: none, case: larger, method: planner, against: greedy, above: 0.2}
  - {text: Looking ahead pays, paper: none, case: discount, method: gamma-0.97, against: gamma-0, above: 0}
  - text: Under a sensing range, a memory pays
    paper: none
    case: sensing
    method: memory
    against: no-memory
    above: 0
    reason: Within this budget, the flat network learns no more with a memory than without, and its seeds differ widely.
  - {text: "Training on this fleet and reward shortens the wait, in seconds", paper: none, case: waiting, method: retrained, against: mappo-set, metric: mean_offline_s, below: 0}
