"""Rows gathered a page at a time, by the readers that parse in Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from linkkit._runtime.arrays import run_starts
from linkkit.graph.fetches import KEYS, Fetches
from linkkit.readers.rows import ROW_SCHEMA, Reject, Rows

MAX_LINKS = 1_000_000
TOO_MANY_LINKS = f"the page has more than {MAX_LINKS:,} links"

# The other facts are given only on a page's first row.
_ON_EVERY_ROW = {"line", "implied", *(Fetches.specs()[name].row for name in KEYS)}


class RowBuilder:
    """Collects pages with their links, and makes one piece's `Rows` of them."""

    def __init__(self, anchors: bool = False) -> None:
        self.rejects: list[Reject] = []
        self.skipped = 0
        self.pages: list[dict[str, Any]] = []
        self._counts: list[int] = []
        self._links: dict[str, list[Any]] = {"target": [], "nofollow": []} | (
            {"anchor": []} if anchors else {}
        )

    def add(
        self,
        line: int,
        source: str,
        targets: Sequence[str] = (),
        nofollow: Sequence[bool] = (),
        anchors: Sequence[str] = (),
        **facts: object,
    ) -> dict[str, Any]:
        """Add a row for each of a page's links, or one with no target. `facts` are columns of `ROW_SCHEMA`.

        Returns the page's facts, to which the caller may add until `finish`.
        """
        page = {"line": line, "source": source, **facts}
        if len(targets) > MAX_LINKS:
            self.reject(line, TOO_MANY_LINKS, source)
            return page
        count = len(targets) or 1
        self.pages.append(page)
        self._counts.append(count)
        self._links["target"] += targets or [""]
        self._links["nofollow"] += nofollow or [False] * count
        if "anchor" in self._links:
            self._links["anchor"] += anchors or [None] * count
        return page

    def reject(self, line: int, reason: str, text: str) -> None:
        self.rejects.append(Reject(line, reason, _without_surrogates(text[:300])))

    def finish(self, line_count: int) -> Rows:
        links = {name: column(values, name) for name, values in self._links.items()}
        return self.with_links(
            self._counts, links.pop("target").dictionary_encode(), links, line_count
        ).dense()

    def with_links(
        self, counts: ArrayLike, targets: pa.DictionaryArray, links: dict[str, pa.Array], line_count: int
    ) -> Rows:
        """The facts that are no keys stay apart from the links, to save repeating a null for each link."""
        pages = np.repeat(np.arange(len(self.pages)), np.asarray(counts, np.int64))
        names = {"line", "source"}.union(*self.pages)
        facts = {name: column([page.get(name) for page in self.pages], name) for name in names}
        columns = {name: facts.pop(name).take(pages) for name in names & _ON_EVERY_ROW}
        # With each URL only once, a fifth as many bytes go from process to process.
        urls = pa.concat_arrays([facts.pop("source"), targets.dictionary]).dictionary_encode()
        columns |= {"source": urls.take(pages), "target": urls[len(self.pages) :].take(targets.indices)}
        firsts = pa.table({"row": np.flatnonzero(run_starts(pages)), **facts})
        return Rows(pa.table(columns | links), line_count, self.rejects, self.skipped, firsts)


def column(values: list[Any], name: str = "source") -> pa.Array:
    """An array of the type that `ROW_SCHEMA` gives to `name`."""
    try:
        return pa.array(values, ROW_SCHEMA.field(name).type)
    except UnicodeError:
        return pa.array([value and _without_surrogates(value) for value in values], pa.string())


def _without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can spell but UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
