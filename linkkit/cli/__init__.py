"""The command line: a thin layer over `linkkit.api`, and the only code that prints.

These are the names with which most commands are declared.
"""

from linkkit.cli.base import command, wait_option
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.messages import confirm
from linkkit.cli.options import argument, bundle, option
from linkkit.cli.output import Output, output_option, table_output

__all__ = [
    "GraphSource", "Output", "argument", "bundle", "command", "confirm", "graph_argument", "option",
    "output_option", "table_output", "wait_option",
]  # fmt: skip
