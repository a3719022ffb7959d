"""Readers and editors of files: assembly, code objects, MIR, LLVM IR and LLVM's logs."""
