"""Files of links in any format to rows of one schema, and side files to tables."""

from linkkit.readers.fields.times import parse_time
from linkkit.readers.inputs import open_input, open_inputs
from linkkit.readers.io.paths import expand_paths
from linkkit.readers.records.columnar import table_input
from linkkit.readers.rows import ROW_SCHEMA, Input, Piece, Reject, Rows
from linkkit.readers.sidefiles.columns import NODE, Column
from linkkit.readers.sidefiles.tables import read_table

__all__ = [
    "NODE", "ROW_SCHEMA", "Column", "Input", "Piece", "Reject", "Rows", "expand_paths", "open_input",
    "open_inputs", "parse_time", "read_table", "table_input",
]  # fmt: skip
