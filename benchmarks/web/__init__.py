"""A seeded, made-up web with the real one's troubles. Its pages and its scoring use nothing of linkkit."""

from benchmarks.web.proxy import serving
from benchmarks.web.web import Score, Web

__all__ = ["Score", "Web", "serving"]
