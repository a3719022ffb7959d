"""Cuts machine functions into the regions and loop bodies that are scheduled."""
