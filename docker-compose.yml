# A Ray cluster, a training job and TensorBoard. docs/cluster.md has the command.
x-node: &node
  image: uav-marl
  pull_policy: never
  init: true
  shm_size: 2gb # Ray's object store
  environment:
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a secret of your own}
  volumes:
    - results:/results
    - .:/project:ro

x-checks: &checks
  interval: 3s
  timeout: 10s
  retries: 5
  start_period: 60s

services:
  head:
    <<: *node
    build: .
    command: uav-marl node --head --port 6379 --num-cpus ${HEAD_CPUS:-1} --object-store-memory 500000000 --block
    healthcheck:
      <<: *checks
      test: ray health-check --address 127.0.0.1:6379

  worker:
    <<: *node
    command: >-
      uav-marl node --address head:6379 --num-cpus ${WORKER_CPUS:-1} --node-manager-port 6380
      --object-store-memory 500000000 --block
    deploy:
      replicas: 1 # with the head, a CPU for each of the default job's two workers
    restart: on-failure
    depends_on:
      head: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: python -c "import socket; socket.create_connection(('127.0.0.1', 6380))"

  train:
    <<: *node
    # A driver needs a node on its own host. This one offers no CPUs.
    command:
      - sh
      - -c
      - >-
        uav-marl node --address head:6379 --num-cpus 0 --object-store-memory 100000000 &&
        exec rllib train file ${EXPERIMENT:-tuning/cluster/spor.yaml} --ray-address head:6379 --storage-path /results
        ${TRAIN_FLAGS:-}
    stop_signal: SIGINT # so that stopping it makes a checkpoint
    stop_grace_period: 1m
    depends_on:
      worker: {condition: service_healthy}

  tensorboard:
    image: uav-marl
    pull_policy: never
    init: true
    command: tensorboard --logdir /results --host 0.0.0.0 --port 6006
    volumes:
      - results:/results:ro
    ports:
      - 127.0.0.1:6006:6006
    depends_on:
      head: {condition: service_started} # which builds the image
    healthcheck:
      <<: *checks
      test: python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6006')"

volumes:
  results:
