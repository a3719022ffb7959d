"""The dumps and debug logs of LLVM's schedulers."""
