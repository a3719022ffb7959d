"""Memory waits in finished code: what is in flight at each instruction, on every path."""
