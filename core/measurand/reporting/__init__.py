"""Reports, and their rendering as text, JSON and HTML."""
