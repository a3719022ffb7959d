"""How to find a schedule: heuristics, lower bounds, local search and CP-SAT."""
