"""What a schedule must obey and what it costs. The solvers are tested against this package."""
