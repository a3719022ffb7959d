"""Reads loops out of LLVM's strength reduction, and writes solutions back into the IR."""
