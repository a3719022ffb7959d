"""What LLVM's own schedulers make of a kernel."""
