"""Rows gathered a page at a time, by the readers that parse in Python."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import run_starts, string_buffers, strings_from
from linkkit.graph.fetches import KEYS, Fetches
from linkkit.readers.rows import ROW_SCHEMA, Reject, Rows
from linkkit.urls.places import labels_of

MAX_LINKS = 1_000_000
TOO_MANY_LINKS = f"the page has more than {MAX_LINKS:,} links"
_MAX_ANCHOR_CHARACTERS = 1000

# The other facts are given only on a page's first row.
_ON_EVERY_ROW = {"line", "implied", *(Fetches.specs()[name].row for name in KEYS)}


class RowBuilder:
    """Collects pages with their links, and makes one piece's `Rows` of them."""

    def __init__(self, anchors: bool = False, places: bool = False) -> None:
        """`anchors` keeps the links' anchors, and `places` their places and labels."""
        self.rejects: list[Reject] = []
        self.skipped = 0
        self._pages: list[dict[str, Any]] = []
        self._counts: list[int] = []
        self._keeps_anchors = anchors
        self._links: dict[str, list[Any]] = {"target": [], "nofollow": []}
        self._links |= {"anchor": []} if anchors and not places else {}
        self._placed: list[tuple[bytes, bytes]] | None = [] if places else None

    def add(
        self,
        line: int,
        source: str,
        targets: Sequence[str] = (),
        nofollow: Sequence[bool] = (),
        anchors: Sequence[str] = (),
        placed: tuple[bytes, bytes] | None = None,
        **facts: object,
    ) -> dict[str, Any]:
        """Add a row for each of a page's links, or one with no target. `facts` are columns of `ROW_SCHEMA`.

        `placed` has the links' anchors and places, `packed`. Returns the page's facts, to which
        the caller may add until `finish`.
        """
        page = {"line": line, "source": source, **facts}
        if len(targets) > MAX_LINKS:
            self.reject(line, TOO_MANY_LINKS, source)
            return page
        count = len(targets) or 1
        self._pages.append(page)
        self._counts.append(count)
        self._links["target"] += targets or [""]
        self._links["nofollow"] += nofollow or [False] * count
        if "anchor" in self._links:
            self._links["anchor"] += anchors or [None] * count
        if self._placed is not None:
            self._placed.append(placed if placed and targets else (bytes(count), bytes(count)))
        return page

    def reject(self, line: int, reason: str, text: str) -> None:
        self.rejects.append(Reject(line, reason, _without_surrogates(text[:300])))

    def finish(self, line_count: int) -> Rows:
        return self.finish_sparse(line_count).dense()

    def finish_sparse(self, line_count: int) -> Rows:
        """The facts that are no keys stay apart from the links, to save repeating a null for each link."""
        pages = np.repeat(np.arange(len(self._pages)), self._counts)
        names = {"line"}.union(*self._pages) - {"source"}
        facts = {name: column([page.get(name) for page in self._pages], name) for name in names}
        columns = {name: facts.pop(name).take(pages) for name in names & _ON_EVERY_ROW}
        columns |= {name: column(values, name) for name, values in self._links.items()}
        # With each URL only once, a fifth as many bytes go from process to process.
        sources = column([page["source"] for page in self._pages])
        urls = pa.chunked_array([sources, columns["target"]]).dictionary_encode().combine_chunks()
        columns |= {"source": urls.take(pages), "target": urls[len(sources) :]}
        if self._placed:
            anchors, places = (_encoded(b"".join(part)) for part in zip(*self._placed, strict=True))
            columns |= {"place": places, "label": labels_of(anchors.dictionary).take(anchors.indices)}
            if self._keeps_anchors:
                columns["anchor"] = pc.utf8_slice_codeunits(
                    anchors.dictionary_decode(), 0, _MAX_ANCHOR_CHARACTERS
                )
        firsts = pa.table({"row": np.flatnonzero(run_starts(pages)), **facts})
        return Rows(pa.table(columns), line_count, self.rejects, self.skipped, firsts)


def packed(texts: Iterable[str]) -> bytes:
    """The texts in UTF-8, with a NUL after each."""
    return "".join(text.replace("\0", "") + "\0" for text in texts).encode()


def unpacked(texts: bytes) -> list[str]:
    return texts.decode(errors="replace").split("\0")[:-1]


def _encoded(texts: bytes) -> pa.DictionaryArray:
    """`unpacked`, with each distinct text decoded only once."""
    offsets = np.append(0, np.flatnonzero(np.frombuffer(texts, np.uint8) == 0) + 1)
    entries = strings_from(offsets, np.frombuffer(texts, np.uint8)).dictionary_encode()
    distinct = pa.array(unpacked(string_buffers(entries.dictionary)[1].tobytes()), pa.string())
    return pa.DictionaryArray.from_arrays(entries.indices, distinct, safe=False)


def column(values: list[Any], name: str = "source") -> pa.Array:
    """An array of the type that `ROW_SCHEMA` gives to `name`."""
    try:
        return pa.array(values, ROW_SCHEMA.field(name).type)
    except UnicodeError:
        return pa.array([value and _without_surrogates(value) for value in values], pa.string())


def _without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can spell but UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
