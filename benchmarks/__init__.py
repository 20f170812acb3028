"""Benchmarks. Each module runs as `python -m benchmarks.NAME` and prints rows of one table."""
