"""One module per command, which defines a `@command` of its own name.

`linkkit --help` imports them all, so they reach the library through `api`, which loads each
name when it is first used. Anything else that is heavy is imported inside a function.
"""
