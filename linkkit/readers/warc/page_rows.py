"""The rows of a batch's pages. Their links are resolved, and their texts sketched, many pages at a time."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, offsets_from
from linkkit.graph import Event
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.values import is_nofollow
from linkkit.readers.rows import Rows
from linkkit.readers.sitemaps import Sitemap
from linkkit.readers.warc.announcements import add_entries
from linkkit.readers.warc.hrefs import Bases, all_absolute, bases_of, normal
from linkkit.readers.warc.packing import distinct, packed, unpacked
from linkkit.readers.warc.page import Links
from linkkit.readers.warc.statements import Facts, as_lines
from linkkit.urls import sketches
from linkkit.urls.places import labels_of

_TEXT_AT_ONCE = 1 << 20
_MAX_ANCHOR_CHARACTERS = 1000


class Linking(NamedTuple):
    """The URLs that a response names, as it writes them."""

    links: Links
    base: str | None = None
    resources: Sequence[str] = ()
    announced: Sequence[str] = ()
    """These are in normal form. Each gets a row, unless the page has a link to it that can be followed."""


class PageRows(RowBuilder):
    def __init__(self, anchors: bool) -> None:
        super().__init__()
        self._keeps_anchors = anchors
        self._linking: dict[int, Linking] = {}
        self._unsketched: list[tuple[Facts, bytes | None, bytes]] = []
        self._text_bytes = 0

    def add_links(self, linking: Linking) -> None:
        """Give them to the last page. Its `resources` and `fragments` are filled in if it has those facts."""
        self._linking[len(self.pages) - 1] = linking

    def add_text(self, text: bytes | None, prose: bytes) -> None:
        """Give it to the page that was added last."""
        self._unsketched.append((self.pages[-1], text, prose))
        self._text_bytes += len(text or prose)
        if self._text_bytes >= _TEXT_AT_ONCE:
            self._sketch()

    def finish(self, line_count: int) -> Rows:
        """The facts that are no keys are in `Rows.facts`."""
        self._sketch()
        self.rejects.sort()
        pages, linking = [self.pages[number] for number in self._linking], list(self._linking.values())
        bases = [bases_of(page["source"], own.base) for page, own in zip(pages, linking, strict=True)]
        _add_resources(pages, [own.resources for own in linking], bases)
        links, sizes = Links.joined([own.links for own in linking]), [own.links.size for own in linking]
        targets, target_ids = all_absolute(links.hrefs, sizes, bases)
        urls = np.array(targets, object)
        for page, own, span in zip(pages, linking, _spans(sizes), strict=True):
            if own.announced or "fragments" in page:
                self._follow_up(page, own, urls[target_ids[span]].tolist())
        counts = np.zeros(len(self.pages), np.int64)
        counts[list(self._linking)] = sizes
        blanks = offsets_from(counts)[:-1][counts == 0]

        def column(texts: list[str], ids: Ints) -> pa.DictionaryArray:
            """A page with no links has one row, which is blank."""
            values = pa.array([*texts, ""] if len(blanks) else texts, pa.string())
            return pa.DictionaryArray.from_arrays(np.insert(ids, blanks, len(texts)), values)

        rels, anchors, places = (
            column(*distinct(each)) for each in (links.rels, links.anchors, links.places)
        )
        nofollow = pa.array(map(is_nofollow, rels.dictionary.to_pylist()), pa.bool_()).take(rels.indices)
        columns = {"nofollow": nofollow, "place": places, "label": labels_of(anchors)}
        if self._keeps_anchors:
            columns["anchor"] = pc.utf8_slice_codeunits(anchors.dictionary, 0, _MAX_ANCHOR_CHARACTERS).take(
                anchors.indices
            )
        return self.with_links(np.maximum(counts, 1), column(targets, target_ids), columns, line_count)

    def _follow_up(self, page: Facts, linking: Linking, targets: list[str]) -> None:
        """Add what depends on the targets of a page's links."""
        if "fragments" in page:
            page["fragments"] = _fragments(unpacked(linking.links.hrefs), targets)
        followed = [] if is_nofollow(linking.links.rels.decode(errors="replace")) else targets
        if unlinked := sorted(set(linking.announced).difference(followed, [page["source"]])):
            listed = Sitemap.undated(unlinked, Event.ANNOUNCED)
            add_entries(self, page["line"], page["source"], page["fetched_at"], listed)

    def _sketch(self) -> None:
        texts = [(page, text) for page, text, _ in self._unsketched if text is not None]
        prose = [(page, prose) for page, _, prose in self._unsketched]
        for describe, pages in ((sketches.describe_spaced, texts), (sketches.describe_prose, prose)):
            columns = describe([text for _, text in pages])._asdict() if pages else {}
            for name, column in columns.items():
                values = column.tolist() if column.ndim == 1 else map(np.ndarray.tobytes, column)
                for (page, _), value in zip(pages, values, strict=True):
                    page[name] = value
        self._unsketched, self._text_bytes = [], 0


def _add_resources(pages: list[Facts], resources: list[Sequence[str]], bases: list[Bases]) -> None:
    sizes = [len(own) for own in resources]
    targets, ids = all_absolute(packed(chain.from_iterable(resources)), sizes, bases)
    urls = np.array([*map(normal, targets)], object)[ids].tolist()
    for page, span in zip(pages, _spans(sizes), strict=True):
        if "resources" in page:
            page["resources"] = as_lines(urls[span])


def _fragments(hrefs: list[str], targets: list[str]) -> str:
    """The targets that have a fragment, with it."""
    found = {
        (target, href.partition("#")[2]): None
        for href, target in zip(hrefs, targets, strict=True)
        if "#" in href
    }
    parts = ((normal(target), fragment.strip().replace("\n", "")) for target, fragment in found)
    return as_lines(f"{url}#{fragment}" for url, fragment in parts if url and fragment)


def _spans(sizes: list[int]) -> Iterator[slice]:
    return starmap(slice, pairwise(accumulate(sizes, initial=0)))
