"""What code, regions and results are. Plain data, with no behaviour that needs a machine."""
