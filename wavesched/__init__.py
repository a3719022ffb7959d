"""A constraint-solver scheduler and LSR optimizer for AMD GPU kernels."""
