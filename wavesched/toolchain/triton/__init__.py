"""Triton's own LLVM, which is newer than ours: running it, and reading what it writes."""
