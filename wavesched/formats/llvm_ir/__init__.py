"""LLVM IR, and scalar evolution as LLVM prints it."""
