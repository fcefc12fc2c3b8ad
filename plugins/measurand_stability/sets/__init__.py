"""Measures of the stability of feature sets, one to a module."""
