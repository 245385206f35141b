# Lay this over docker-compose.yml to give the head the host's NVIDIA GPUs. Ray finds them by itself.
services:
  head:
    build:
      context: .
      args: {TORCH_INDEX: ""}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
