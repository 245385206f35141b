"""Timing everything that a user calls."""
