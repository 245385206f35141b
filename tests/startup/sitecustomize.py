"""Run by every Python that the tests start. Most of those do little but import torch and Ray."""

import gc

gc.set_threshold(100_000)  # the default spends a quarter of that time on collections that find nothing
