"""The gate, and checks that share no logic with what they check."""
