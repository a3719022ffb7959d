"""Our own instruction orders, written back into MIR."""
