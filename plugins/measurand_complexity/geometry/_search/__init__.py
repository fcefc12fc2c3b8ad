"""The private implementation of the exact neighbour searches."""
