"""The two learning rules, PPO and DDPG, and what they work on. Nothing here imports Ray."""
