"""One module per command, found by its name. Each defines `command`.

`linkkit --help` imports them all, so they import the library inside their functions.
"""
