"""Spark itself: sessions, paths, shuffles and results. No other package touches PySpark."""
