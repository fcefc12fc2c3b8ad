"""Read runs: choose the layout, parse it, resolve names and values, build the input."""
