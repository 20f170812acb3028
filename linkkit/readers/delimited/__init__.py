"""Delimited text: deciding its dialect, and splitting it into cells."""
