"""The objects that measures take. Each validates once and is immutable."""
