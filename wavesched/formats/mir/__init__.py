"""LLVM's machine IR."""
