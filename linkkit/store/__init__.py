"""The store: a folder of immutable Parquet facts, one manifest that names them, and derived files."""
