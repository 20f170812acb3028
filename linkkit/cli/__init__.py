"""The command line: a thin layer over `linkkit.api`, and the only code that prints."""
