"""Numbers in, numbers out. docs/statistics.md explains each method."""
