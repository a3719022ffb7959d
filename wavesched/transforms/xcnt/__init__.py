"""The rewrite that frees held SGPR bases, on MIR whose SGPRs alone are allocated."""
