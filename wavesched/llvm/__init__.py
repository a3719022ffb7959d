"""All contact with LLVM: running it, reading what it prints, and writing MIR and IR back."""
