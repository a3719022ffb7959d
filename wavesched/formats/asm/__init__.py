"""Finished code as text."""
