"""The checks and the benchmark that need a real GPU."""
