"""Learning which URL patterns are crawler traps. `rules/traps.py` applies what is learned here.

patterns.py     groups URLs into patterns
usefulness.py   says what each fetch brought
allowances.py   turns each pattern's record into the number of its URLs that a fetch list may hold
"""
