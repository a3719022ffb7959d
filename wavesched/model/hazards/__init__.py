"""Wait states: the rules between two instructions, and the check of a whole function."""
