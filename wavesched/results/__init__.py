"""What the commands return, and what they store."""
