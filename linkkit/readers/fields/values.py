"""The cells of a table of links, checked and given their types."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools
from linkkit.readers.fields.cells import ENDS, Cells, mask
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.redaction import shown
from linkkit.readers.rows import Rows
from linkkit.urls.names import hash_names

_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|ugc|sponsored)(?![\w-])", re.IGNORECASE)
_STATUS = re.compile(r"(0|[1-9][0-9][0-9])(?:\.0*| [A-Za-z].*)?")
# With the words that spreadsheets write in German, French, Spanish, Italian, Dutch and Portuguese.
_YES = frozenset("true t yes y 1 1.0 wahr vrai verdadero vero waar verdadeiro".split())  # noqa: SIM905
_NO = frozenset("false f no n 0 0.0 falsch faux falso onwaar".split())  # noqa: SIM905
_NOTHING = frozenset(["na", "n/a", "nan", "null", "none", "\\n", "-"])


def link_rows(cells: Cells, notation: Notation) -> Rows:
    """Rows from columns named by their roles. The source and target are trimmed text."""
    cells.reject_missing(*ENDS)
    if "lost" in cells.columns:
        cells.skipped += cells.drop(cells.take_flags("lost", lambda text: text.lower() not in _NO | _NOTHING))
    if "weight" in cells.columns:
        notation.convert_numbers(cells, "weight")
    if "fetched_at" in cells.columns:
        notation.convert_times(cells)
    if "status" in cells.columns:
        cells.convert("status", parse_status, pa.int16())
    if "canonical" in cells.columns:
        cells.columns["canonical"] = _without_blanks(cells.plain("canonical"))
    if "digest" in cells.columns:
        digests = _without_blanks(cells.plain("digest")).dictionary_encode()
        cells.columns["digest"] = pa.array(hash_names(digests.dictionary)).take(digests.indices)
    if "nofollow" in cells.columns:
        cells.convert("nofollow", _parse_nofollow, pa.bool_())
    for role, means_nofollow in _NOFOLLOW_COLUMNS.items():
        if role in cells.columns and (flags := cells.take_flags(role, means_nofollow)).any():
            cells.columns["nofollow"] = pa.array(flags | mask(cells.columns.get("nofollow", flags)))
    if "direction" not in cells.columns:
        return cells.rows()
    both_ways = cells.take_flags("direction", is_undirected)
    return mirrored(cells.rows(), both_ways)


def mirrored(rows: Rows, which: Bools) -> Rows:
    """The rows, and the reverse of each chosen link as an implied row."""
    table = rows.table
    sources, targets = (table[end].cast(pa.string()) for end in ENDS)
    table = table.drop_columns(list(ENDS)).add_column(0, "source", sources).add_column(1, "target", targets)
    back = table.filter(which & mask(pc.and_(pc.not_equal(sources, targets), pc.not_equal(targets, ""))))
    kept = [
        name for name in table.column_names if name in (*ENDS, "line", "weight", "nofollow", "fetched_at")
    ]
    back = back.rename_columns({"source": "target", "target": "source"}).select(kept)
    both = pa.concat_tables([table, back], promote_options="default")
    implied = pa.array(np.arange(len(both)) >= len(table))
    return replace(rows, table=both.append_column("implied", implied).combine_chunks())


def is_undirected(edge_type: str) -> bool:
    """Whether a cell in the `Type` column of Gephi's table of edges asks for both directions."""
    return edge_type.lower() in ("undirected", "mutual")


def is_nofollow(rel: str) -> bool:
    return bool(_NOFOLLOW.search(unicodedata.normalize("NFKC", rel)))


def parse_status(text: str) -> int | None:
    if text.lower() in _NOTHING:
        return None
    if not (status := _STATUS.fullmatch(text)):
        raise ValueError(f"{shown(text)} is not an HTTP status")
    return int(status[1])


def _parse_nofollow(text: str) -> bool:
    """A flag, or the words of a `rel`."""
    if text.lower() in _NOTHING or re.search(r"(?i)follow|ugc|sponsored|noopener|noreferrer", text):
        return is_nofollow(text)
    if text.lower() not in _YES | _NO:
        raise ValueError(f"{shown(text)} is neither true nor false")
    return text.lower() in _YES


def _without_blanks(texts: pa.Array) -> pa.Array:
    """Text with nulls in place of empty cells and of the words that other programs write for them."""
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(["", *_NOTHING])), None, texts)


# The other columns that can make a link nofollow, each with its test of a cell.
_NOFOLLOW_COLUMNS: dict[str, Callable[[str], bool]] = {
    "rel": is_nofollow,
    "sponsored": lambda text: text.lower() in _YES or is_nofollow(text),
    "ugc": lambda text: text.lower() in _YES or is_nofollow(text),
    "follow": lambda text: text.lower() in _NO or is_nofollow(text),
}
