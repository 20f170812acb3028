"""Hive partitions: a folder such as `fetched_at=2024-06-01/` is a column of the files below it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import with_columns
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import ENDS, Cells
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.rows import Piece, Rows

_NULL = "__HIVE_DEFAULT_PARTITION__"
_NOT_OF_THE_ROW = ("lost", "target_status")


def partition_values(path: str) -> dict[str, str]:
    """The name and value that each such folder in a path gives."""
    folders = (folder.partition("=") for folder in PurePath(path).parts[:-1])
    return {
        unquote(name): "" if value == _NULL else unquote(value) for name, equals, value in folders if equals
    }


def partition_columns(path: str, options: ReadOptions) -> dict[str, pa.Scalar]:
    """The optional columns of `ROW_SCHEMA` that a path gives, with their values."""
    values = partition_values(path)
    texts, roles = [*values.values()], headers.find_roles(headers.extras(options), [*values])
    columns = {role: pa.array([texts[at]]) for role, at in roles.items() if role not in _NOT_OF_THE_ROW}
    if not columns:
        return {}
    # The values are parsed as one row of a table, which needs a source and a target.
    columns |= dict.fromkeys(ENDS, pa.array([""]))
    rows = link_rows(Cells.numbered(columns), Notation(path, options))
    if rows.rejects:
        raise InputError(path, f"in its folder's name, {rows.rejects[0].reason}")
    table = rows.table.drop_columns([*ENDS, "line"])
    return {name: table[name][0] for name in table.column_names}


def with_constants(piece: Piece, constants: Mapping[str, pa.Scalar]) -> Rows:
    """A piece's rows, with these values wherever they have none of their own."""
    rows = piece()
    table, columns = rows.table, {}
    for name, value in constants.items():
        fill = pc.or_kleene if name == "nofollow" else pc.coalesce
        is_present = name in table.column_names
        columns[name] = fill(table[name], value) if is_present else pa.repeat(value, len(table))
    return replace(rows, table=with_columns(table, **columns))
