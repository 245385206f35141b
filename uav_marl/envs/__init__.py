"""PettingZoo and Gymnasium views of the batched simulators. Nothing here imports Ray or torch."""
