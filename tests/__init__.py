# A regular package, or the `tests` package that a benchmark peer installs would win the import.
