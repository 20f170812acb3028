"""The numerical machinery behind the scores: sparse products, iterations and stopping rules."""
