"""Placing UAVs over a real site."""
