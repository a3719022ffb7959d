"""How long code takes: the simulator, its tables, and scores of finished code."""
