"""Seeded random kernels in LLVM IR, and a way to run them on the host."""
