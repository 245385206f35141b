FROM python:3.11-slim

# Rasterio's wheel needs it, and the slim image lacks it.
RUN apt-get update && apt-get install --yes --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*

# The CPU build is a tenth of the size. docker-compose.gpu.yml asks for the default one, which has CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY constraints.txt /src/
RUN pip install --no-cache-dir -c /src/constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch

COPY pyproject.toml README.md LICENSE /src/
COPY uav_marl /src/uav_marl
RUN pip install --no-cache-dir -c /src/constraints.txt /src tensorboard

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 uav && install -d -o uav -g uav /results
USER uav
WORKDIR /project
