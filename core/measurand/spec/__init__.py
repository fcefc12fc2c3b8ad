"""The definitions of input, measure, scorer and result, independent of any input type."""
