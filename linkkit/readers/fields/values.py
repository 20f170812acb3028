"""The cells of a table of links, checked and given their types."""

import logging
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.crawl.answers import Answer, means
from linkkit.graph import Event
from linkkit.readers.fields.cells import ENDS, Cells, mask
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.redaction import shown
from linkkit.readers.rows import Rows, linkless, stacked
from linkkit.urls.names import hash_names
from linkkit.urls.normalise import Verdict, normalise_urls, resolve

_log = logging.getLogger(__name__)

_NOFOLLOW = re.compile(r"(?<![\w-])(?:nofollow|ugc|sponsored)(?![\w-])", re.IGNORECASE)
_STATUS = re.compile(r"(0|[1-9][0-9][0-9])(?:\.0*| [A-Za-z].*)?")
# With the words that spreadsheets write in German, French, Spanish, Italian, Dutch and Portuguese.
_YES = frozenset("true t yes y 1 1.0 wahr vrai verdadero vero waar verdadeiro".split())  # noqa: SIM905
_NO = frozenset("false f no n 0 0.0 falsch faux falso onwaar".split())  # noqa: SIM905
_NOTHING = frozenset(["na", "n/a", "nan", "null", "none", "\\n", "-"])
# If a column holds the targets' statuses, some source among this many rows will show it.
_CHECKED_ROWS = 2000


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
        _check_statuses(cells, notation)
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
    both_ways = cells.take_flags("direction", is_undirected) if "direction" in cells.columns else None
    if "target_status" in cells.columns:
        cells.convert("target_status", status_or_none, pa.int16())
    statuses = cells.columns.pop("target_status", None)
    rows = cells.rows()
    if both_ways is None and statuses is None:
        return rows
    tables = [table := stacked([rows.table])]
    tables += [] if both_ways is None else [_reversed(table.filter(both_ways))]
    tables += [] if statuses is None else [_tries_of_targets(table, statuses)]
    is_implied = np.arange(sum(map(len, tables))) >= len(table)
    return replace(rows, table=stacked(tables).append_column("implied", [is_implied]))


def _reversed(table: pa.Table) -> pa.Table:
    is_link = pc.and_(pc.not_equal(table["source"], table["target"]), pc.not_equal(table["target"], ""))
    kept = {*ENDS, "line", "weight", "nofollow", "fetched_at"}
    back = table.filter(is_link).rename_columns({"source": "target", "target": "source"})
    return back.select([name for name in table.column_names if name in kept])


def _tries_of_targets(table: pa.Table, statuses: pa.Array) -> pa.Table:
    """A row for each target, with the last status that a link to it gives."""
    table, statuses = table.filter(statuses.is_valid()), statuses.drop_null()
    urls = _absolute(table["target"].combine_chunks(), table["source"].combine_chunks())
    ids = to_numpy(urls.dictionary_encode().indices)
    lasts = len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]
    facts = {name: table[name] for name in ("line", "fetched_at") if name in table.column_names}
    return linkless(urls, status=statuses, event=events_of_targets(to_numpy(statuses)), **facts).take(lasts)


def _absolute(urls: pa.Array, sources: pa.Array) -> pa.Array:
    """The URLs, with each relative one resolved against the source beside it, if that is valid."""
    bases, verdicts = normalise_urls(sources)
    is_relative = (normalise_urls(urls)[1] == Verdict.RELATIVE) & (verdicts == Verdict.VALID)
    if not is_relative.any():
        return urls
    resolved = resolve(bases.filter(is_relative), urls.filter(is_relative))
    return pc.replace_with_mask(urls, is_relative, resolved)


def events_of_targets(statuses: Ints) -> Ints:
    """A target's status does not give its links, so it is only an attempt, unless the page is gone."""
    return np.where(means(statuses, Answer.GONE), Event.FETCH, Event.ATTEMPT).astype(np.int8)


def _check_statuses(cells: Cells, notation: Notation) -> None:
    """Warn once if the links of one fetch have several statuses, which must then be their targets'."""
    roles = [role for role in (*ENDS, "status", "fetched_at") if role in cells.columns]
    seen: dict[tuple[object, ...], int] = {}
    columns = (_first_cells(cells.columns[role]) for role in roles)
    for source, target, status, *time in zip(*columns, strict=True):
        differs = target and status and seen.setdefault((source, *time), status) != status
        if differs and not notation.has_warned_of_statuses:
            notation.has_warned_of_statuses = True
            remedy = "fetch_status is the source's; if the column holds the targets', call it target_status"
            _log.warning("%s: the source %s has several statuses. %s", notation.file, shown(source), remedy)


def _first_cells(column: pa.Array) -> list[Any]:
    """Times become integers and a dictionary is decoded, since Python gets those much faster."""
    kind = getattr(column.type, "value_type", column.type)
    return list(column[:_CHECKED_ROWS].cast(pa.int64() if pa.types.is_timestamp(kind) else kind).to_pylist())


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


def status_or_none(text: str) -> int | None:
    try:
        return parse_status(text)
    except ValueError:  # a link is sound whatever became of its target
        return None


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
