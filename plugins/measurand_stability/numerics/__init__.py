"""Algorithms that several stability measures share."""
