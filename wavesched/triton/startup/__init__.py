"""What `wavesched triton` puts on the path of the program that it runs."""
