"""The names of a numeric edge list's nodes, as in Common Crawl's web graph."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from linkkit._runtime import files
from linkkit._runtime.arrays import Ints, Spool, StringSpool, spans, string_buffers, with_columns
from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers.fields.cells import ENDS, Cells, mask, sharing_dictionary, whole_numbers
from linkkit.readers.fields.redaction import shown
from linkkit.readers.rows import Input, Piece, Rows, encoded_ends, linkless
from linkkit.readers.sidefiles.columns import NODE, Column
from linkkit.readers.sidefiles.tables import table_parts
from linkkit.urls.domains import could_be_host
from linkkit.urls.names import reverse_labels

_ID = Column("id", ("node id", "vertex id", "index", "vertex", "node"))
_NAME = Column("name", ("label", "title", "host rev", "rev host", *NODE.synonyms, "node"), required=False)
_PIECE_ROWS = 1 << 17
_SAMPLE_NAMES = 1000
_OLD_SUFFIX = re.compile("com|org|net|edu|gov|mil|int|example|test|[a-z]{2}")


class Vertices:
    """Ids and their names, in mapped files if they outgrow memory. An id with no name is its own."""

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        self._file = paths[0] if len(paths) == 1 else f"{paths[0]} and {len(paths) - 1} more"
        self.kind: NodeKind | None = None
        ids, names, digest = Spool(np.int64), StringSpool(), xxhash.xxh3_128()
        for part_ids, part_names in (part for path in paths for part in _parts(path, options)):
            if not len(ids) and options.nodes in (None, "host") and _are_reversed_hosts(part_names):
                self.kind = "host"
            part_names = reverse_labels(part_names) if self.kind else part_names
            ids.append(part_ids)
            names.append(part_names)
            digest.update(files.checksum(part_ids, *string_buffers(part_names)).encode())
        if not len(ids):
            raise InputError(self._file, "has no vertices")
        self._digest, self._names = digest.hexdigest(), names.finish()
        self._index(ids.finish())

    def as_input(self) -> Input:
        """A row for each vertex, so that those with no links are nodes too."""
        pieces = listed_nodes(self._names)
        return Input(self._file, "vertices", pieces, lambda: self._digest, self.kind, "row")

    def name_ends(self, edges: Input) -> Input:
        """The same input, with names for ids."""

        def digest() -> str:
            return files.checksum(self._digest.encode(), edges.digest().encode())

        pieces = (partial(self._named, piece) for piece in edges.pieces)
        return replace(edges, pieces=pieces, digest=digest, kind=self.kind)

    def names_of(self, ids: Ints) -> pa.Array:
        """The names of these ids, which must all be known."""
        places = self._places(ids)
        if (places < 0).any():
            raise InputError(self._file, f"it has no name for the graph's node {ids[np.argmax(places < 0)]}")
        return self._names.take(places)

    def _index(self, ids: Ints) -> None:
        self._order: Ints | None = None
        if not (ids[1:] > ids[:-1]).all():
            self._order = np.argsort(ids, kind="stable")
            ids = ids[self._order]
            repeats = np.flatnonzero(ids[1:] == ids[:-1])
            differ = mask(pc.not_equal(*(self._names.take(self._order[at]) for at in (repeats, repeats + 1))))
            if differ.any():
                raise InputError(self._file, f"the id {ids[repeats[differ][0]]} has two names")
        self._ids = ids
        self._dense = self._order is None and ids[-1] - ids[0] == len(ids) - 1

    def _places(self, ids: Ints) -> Ints:
        """Where each id's name is, or -1."""
        found = ids - self._ids[0] if self._dense else np.searchsorted(self._ids, ids)
        found = found.clip(0, len(self._ids) - 1)
        known = (ids >= self._ids[0]) & (ids <= self._ids[-1]) if self._dense else self._ids[found] == ids
        return np.where(known, found if self._order is None else self._order[found], -1)

    def _named(self, piece: Piece) -> Rows:
        rows = piece()
        columns = {name: rows.table[name].combine_chunks() for name in rows.table.column_names}
        cells = Cells(
            columns, columns.pop("line").to_numpy(), rows.line_count, None, [*rows.rejects], rows.skipped
        )
        # Each distinct id is looked up once.
        written, *ends = encoded_ends(rows.table)
        places = self._places(whole_numbers(written))
        is_known = places >= 0
        is_unknown = ~is_known[ends[0]] | ~(is_known | mask(pc.equal(written, "")))[ends[1]]

        def reason(row: int) -> str:
            end = int(is_known[ends[0][row]])
            return f"the {ENDS[end]} {shown(written[ends[end][row]])} is not an id in {self._file}"

        implied = mask(columns["implied"]) if "implied" in columns else np.zeros(len(is_unknown), bool)
        cells.reject(is_unknown & ~implied, reason)
        cells.drop(is_unknown[~is_unknown | implied])
        # In the order of the file, names are read with few cache misses, and are mostly sorted already.
        order = np.argsort(places)
        names = self._names.take(pa.array(places[order], mask=~is_known[order]))
        names = names.cast(pa.string()).fill_null("")
        moved = np.empty(len(order), np.int32)
        moved[order] = np.arange(len(order))
        for role, own in zip(ENDS, ends, strict=True):
            cells.columns[role] = pa.DictionaryArray.from_arrays(moved[own[~is_unknown]], names, safe=False)
        return cells.rows()


def listed_nodes(names: pa.Array) -> Iterator[Piece]:
    """A row for each name, which makes it a node even if it has no links."""

    def rows(span: slice) -> Rows:
        places = np.arange(count := span.stop - span.start, dtype=np.int32)
        table = linkless(names[span], line=places + 1, event=Event.LISTED, implied=True)
        # Given a dictionary, ingest need not hash the names to find the distinct ones.
        texts = pa.concat_arrays([*table["source"].chunks, pa.array([""])])
        sources, targets = sharing_dictionary(texts, [places, np.full_like(places, count)])
        return Rows(with_columns(table, source=sources, target=targets), count)

    return (partial(rows, span) for span in spans(len(names), _PIECE_ROWS))


def _parts(path: str, options: ReadOptions) -> Iterator[tuple[Ints, pa.Array]]:
    for table in filter(len, table_parts(path, [_ID, _NAME], options)):
        written = table["id"].combine_chunks()
        ids = whole_numbers(written)
        if (ids < 0).any():
            row = int(np.argmax(ids < 0))
            problem = f"the id {shown(written[row])} is not a whole number"
            problem += "; vertices are 'id' or 'id<TAB>name'"
            raise InputError(path, problem, table["line"][row].as_py())
        has_names = "name" in table.column_names
        yield ids, pc.coalesce(table["name"].combine_chunks(), written) if has_names else written


def _are_reversed_hosts(names: pa.Array) -> bool:
    """Whether these read as `com.example.www`. Many words are suffixes now, so old ones count for more."""
    sample = [name.lower().split(".") for name in names[:: max(1, len(names) // _SAMPLE_NAMES)].to_pylist()]

    def weight(label: str) -> int:
        is_suffix = label.isascii() and not label.isdigit() and could_be_host(f"x.{label}")
        return is_suffix * (1 + bool(_OLD_SUFFIX.fullmatch(label)) + (label in ("com", "org", "net")))

    hosts = [labels for labels in sample if len(labels) > 1 and not re.search(r"[/\s]", "".join(labels))]
    firsts, lasts = ([weight(labels[end]) for labels in hosts] for end in (0, -1))
    return sum(map(bool, firsts)) >= 0.8 * len(sample) and sum(firsts) > sum(lasts)
