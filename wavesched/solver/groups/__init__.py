"""Filling group slots: who sits where, how many can, and an order that seats them."""

from wavesched.solver.groups.orders import fill_slots

__all__ = ["fill_slots"]
