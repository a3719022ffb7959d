"""The ways to make a candidate that may be faster."""
