"""Filling group slots: which instruction fills which, how many can, and in what order."""

from wavesched.solver.groups.orders import fill_slots

__all__ = ["fill_slots"]
