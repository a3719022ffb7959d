"""Numbers as data: GPU families, hazard rules and LSR cost orders."""
