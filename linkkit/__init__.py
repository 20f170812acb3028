"""Link analysis for crawls. The public functions are in `linkkit.api`."""

import logging

__version__ = "0.1.0"

# Warnings go to this logger; it is for the application to show them.
logging.getLogger(__name__).addHandler(logging.NullHandler())
