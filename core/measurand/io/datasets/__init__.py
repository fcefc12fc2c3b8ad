"""Read a dataset: parse the table, orient it, find the target, validate the columns."""
