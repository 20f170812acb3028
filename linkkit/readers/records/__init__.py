"""Formats whose values come with types: JSON Lines and Parquet."""
