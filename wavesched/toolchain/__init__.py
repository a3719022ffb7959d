"""Runs LLVM: the embedded one, installed tools, and Triton's. Each run is a child process."""
