"""A simulation as one HTML page. Its modules need the `plot` extra."""
