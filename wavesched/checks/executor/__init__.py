"""A machine that runs finished code without a GPU."""
