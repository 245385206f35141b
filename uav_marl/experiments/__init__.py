"""Experiment files, and the runs, searches and studies that are made from them."""
