"""Algorithms that several dataset measures share."""
