"""Policies: the protocol, the built-in names, and trained ones on disk."""

from uav_marl.policies.protocol import Policy

__all__ = ["Policy"]
