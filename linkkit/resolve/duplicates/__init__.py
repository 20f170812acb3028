"""One page, one node: the rules that merge URLs for their spelling, their canonical or their text.

Each rule is a pure function of the names and facts of whole domains, and looks at no other domain.
"""
