"""Checks that share no logic with what they check."""
