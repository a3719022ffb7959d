"""Rewrites of LLVM IR that remove work, or waiting, which no order of instructions can."""
