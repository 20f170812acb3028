"""The features of a learned model, here called signals: link scores, URL depth, and the user's columns."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Floats, Ints, to_numpy
from linkkit.errors import InputError, NotConvergedError, UsageError
from linkkit.evaluate.learn import BUILT_IN, URL_DEPTH
from linkkit.evaluate.pages import number_pages
from linkkit.graph import Graph, Nodes
from linkkit.ingest.kinds import PLURALS
from linkkit.options import NodeKind, ReadOptions, StrPath
from linkkit.rank import SCORES, ScoreOptions
from linkkit.rank.scoring import score_columns
from linkkit.readers import NODE, read_table
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.numbers import mostly_numbers
from linkkit.readers.sidefiles.entries import Entries

log = logging.getLogger(__name__)

PRESENCE = "has:"
"""`has:x` is 1 for the pages that have a value in the user's column `x`."""
_OWN = "own:"
_BY_DOMAIN = ("td-indegree", "linking-domains")
_SUMMING_TO_1 = ("pagerank", "hits")
_BLANK = r"(?i)^(?:|n/?a|nan|null|none|-)$"


def built_in_for(kind: NodeKind) -> tuple[str, ...]:
    lacking = {"url": (), "host": (URL_DEPTH,), "name": (URL_DEPTH, *_BY_DOMAIN)}[kind]
    return tuple(name for name in BUILT_IN if name not in lacking)


def chosen_signals(graph: Graph, chosen: Collection[str], others: Collection[str] = ()) -> list[str]:
    """The signals to learn from: those chosen, or else all that suit the graph and the `others`."""
    possible = [*built_in_for(graph.nodes.kind), *others]
    if lacking := [name for name in chosen if name not in possible]:
        raise UsageError(f"a graph of {PLURALS[graph.nodes.kind]} has no {lacking[0]}; leave that signal out")
    names = [name for name in possible if name in (chosen or possible)]
    for name in SCORES.keys() & names:
        try:
            score_columns(graph, name, ScoreOptions())
        except NotConvergedError:
            log.warning("%s does not converge on this graph, and is left out", name)
            names.remove(name)
    return names


def built_in_signal(graph: Graph, name: str, urls: pa.Array | None = None, ids: Ints | None = None) -> Floats:
    """A signal's value for each node, or for some pages and their ids, where -1 is a page with no links."""
    if name == URL_DEPTH:
        names = graph.nodes.names if urls is None else urls
        paths = pc.replace_substring_regex(names, r"^[^/]*//[^/]*([^?]*).*", r"\1")
        return signed_log(to_numpy(pc.count_substring_regex(paths, "/[^/]")).astype(np.float64))
    scores = next(iter(score_columns(graph, name, ScoreOptions()).values()))
    if ids is not None:
        scores = np.where(ids >= 0, scores[ids], scores.min() if name == "pagerank" else 0)
    # Scores that sum to 1 are scaled to a mean of 1, to suit any graph.
    scale = graph.node_count if name in _SUMMING_TO_1 else 1
    # As float32, like selection, so that solver noise breaks no tie.
    return signed_log(scores.astype(np.float32).astype(np.float64) * scale)


def signed_log(values: Floats) -> Floats:
    """log(1 + x), mirrored below 0. Without it, the long tails of link scores would dominate a sum."""
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))


@dataclass(frozen=True)
class Features:
    """The user's own columns of numbers."""

    rows: Entries
    columns: dict[str, Floats]
    """NaN where a cell is blank."""

    @classmethod
    def read(
        cls,
        path: StrPath,
        reading: ReadOptions,
        wanted: Collection[str] | None = None,
        built_in: Collection[str] = BUILT_IN,
    ) -> Self:
        """The columns that hold numbers: all of them, or those that are `wanted`."""
        file, table = os.fspath(path), read_table(path, [NODE], reading, keep_others=True)
        rows = Entries(file, table[NODE.name].combine_chunks(), np.ones(len(table)), to_numpy(table["line"]))
        columns = {}
        for heading in table.drop_columns([NODE.name, "line"]).column_names:
            is_reserved = heading in (*built_in, "learned") or heading.startswith(PRESENCE)
            name = _OWN + heading if is_reserved else heading
            if wanted is not None and name not in wanted:
                continue
            cells = table[heading].combine_chunks()
            cells = pc.if_else(pc.match_substring_regex(cells, _BLANK), None, cells)
            if wanted is not None or mostly_numbers(cells):
                columns[name] = _numbers(cells, heading, rows, reading)
            else:
                log.warning("%s: column '%s' is not one of numbers, and is left out", file, heading)
        if wanted is None and not columns:
            raise InputError(
                file, "it has no column of numbers; give a header, then a page and its numbers on each line"
            )
        return cls(rows, columns)

    def match(self, nodes: Nodes, required: bool = True) -> Ints:
        """The node that each row names, or -1."""
        ids = nodes.find(self.rows.names)
        if required and not (ids >= 0).any():
            example = f", such as '{self.rows.names[0].as_py()}'," if len(ids) else ""
            raise InputError(self.rows.file, f"none of its rows{example} names a page of the graph")
        return ids

    def signals(self, nodes: Nodes, required: bool = True) -> dict[str, Floats]:
        """For each column, its values in node order, and a `has:` signal for which nodes have one."""
        return self._by_page(self.match(nodes, required), len(nodes))

    def of_pages(self, pages: Entries, nodes: Nodes) -> dict[str, Floats]:
        """What `signals` gives, but for a list of pages, which need not be nodes."""
        (own, wanted), count = number_pages([self.rows, pages], nodes, None)
        if not np.isin(wanted, own).any():
            log.warning("%s: none of its rows names a page of %s", self.rows.file, pages.file)
        return {name: values[wanted] for name, values in self._by_page(own, count).items()}

    def _by_page(self, ids: Ints, count: int) -> dict[str, Floats]:
        """The signals of `count` pages, given the page of each row. Of a page's rows, the highest counts."""
        signals: dict[str, Floats] = {}
        for name, cells in self.columns.items():
            values = np.full(count, np.nan)
            np.fmax.at(values, ids[ids >= 0], cells[ids >= 0])
            signals |= {name: signed_log(values), PRESENCE + name: np.isfinite(values).astype(np.float64)}
        return signals


def _numbers(cells: pa.Array, heading: str, rows: Entries, reading: ReadOptions) -> Floats:
    notation = Notation(rows.file, reading, lambda _heading: [cells])
    values = to_numpy(notation.numbers(cells, heading, rows.lines.item).fill_null(np.nan))
    bad = to_numpy(cells.is_valid()) & ~np.isfinite(values)
    rows.refuse(bad, f"has no finite number in column '{heading}'; correct the cell, or leave it blank")
    return values
