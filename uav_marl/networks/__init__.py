"""Torch building blocks. Nothing here imports Ray or a scenario."""
