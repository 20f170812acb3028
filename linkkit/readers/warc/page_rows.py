"""The rows of a batch's pages. Their links are resolved, and their texts sketched, many pages at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise, starmap, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, offsets_from
from linkkit.graph import Event
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.values import is_nofollow
from linkkit.readers.rows import Rows
from linkkit.readers.sitemaps import past_date
from linkkit.readers.warc.hrefs import Bases, absolute, all_absolute, bases_of, is_web, normal
from linkkit.readers.warc.packing import distinct, packed, unpacked
from linkkit.readers.warc.page import Links
from linkkit.readers.warc.statements import Facts
from linkkit.urls import sketches
from linkkit.urls.places import labels_of

_TEXT_AT_ONCE = 1 << 20
_MAX_ANCHOR_CHARACTERS = 1000
_STARTS_WITH_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+/")


class Linking(NamedTuple):
    """The URLs that a response names, as it writes them."""

    links: Links
    base: str | None = None
    resources: list[str] | None = None
    announced: Sequence[str] = ()
    """These are in normal form. Each gets a row, unless the page has a link to it that can be followed."""
    keeps_fragments: bool = False


class PageRows(RowBuilder):
    def __init__(self, anchors: bool) -> None:
        super().__init__()
        self.keeps_anchors = anchors
        self._linking: dict[int, Linking] = {}
        self._unsketched: list[tuple[Facts, bytes | None, bytes]] = []
        self._text_bytes = 0

    def add_links(self, linking: Linking) -> None:
        """Give them to the page that was added last."""
        self._linking[len(self.pages) - 1] = linking

    def add_text(self, text: bytes | None, prose: bytes) -> None:
        """Give it to the page that was added last."""
        self._unsketched.append((self.pages[-1], text, prose))
        self._text_bytes += len(text or prose)
        if self._text_bytes >= _TEXT_AT_ONCE:
            self._sketch()

    def announce(self, page: Facts, event: Event, urls: list[str], dates: Sequence[int | None] = ()) -> None:
        """Add a row for each URL that a page names. Which of them it may speak for is judged later."""
        # Some generators leave out the scheme, or the host too.
        written = [f"//{url}" if _STARTS_WITH_HOST.match(url) else url for url in urls]
        facts = {
            "event": event,
            "announcer": page["source"],
            "fetched_at": page["fetched_at"],
            "implied": True,
        }
        facts["is_page"] = event not in (Event.SITEMAP, Event.FEED)
        for url, date in zip_longest(absolute(written, page["source"]), dates):
            if is_web(url):
                self.add(page["line"], url, modified_at=past_date(date, page["fetched_at"]), **facts)

    def finish(self, line_count: int) -> Rows:
        """The facts that are no keys are in `Rows.facts`."""
        self._sketch()
        self.rejects.sort()
        targets = self._resolve()
        counts = np.zeros(len(self.pages), np.int64)
        counts[list(self._linking)] = [own.links.size for own in self._linking.values()]
        blanks = offsets_from(counts)[:-1][counts == 0]

        def column(texts: list[str], ids: Ints) -> pa.DictionaryArray:
            """A page with no links has one row, which is blank."""
            values = pa.array([*texts, ""] if len(blanks) else texts, pa.string())
            return pa.DictionaryArray.from_arrays(np.insert(ids, blanks, len(texts)), values)

        links = Links.joined([own.links._replace(hrefs=b"") for own in self._linking.values()])
        rels, anchors, places = (column(*distinct(texts)) for texts in links[1:])
        nofollow = pa.array(map(is_nofollow, rels.dictionary.to_pylist()), pa.bool_()).take(rels.indices)
        columns = {"nofollow": nofollow, "place": places, "label": labels_of(anchors)}
        if self.keeps_anchors:
            shortened = pc.utf8_slice_codeunits(anchors.dictionary, 0, _MAX_ANCHOR_CHARACTERS)
            columns["anchor"] = shortened.take(anchors.indices)
        return self.with_links(np.maximum(counts, 1), column(*targets), columns, line_count)

    def _resolve(self) -> tuple[list[str], Ints]:
        """`all_absolute` of the links. It also adds what depends on their targets, and the resources."""
        pages, linking = [self.pages[number] for number in self._linking], list(self._linking.values())
        bases = [bases_of(page["source"], own.base) for page, own in zip(pages, linking, strict=True)]
        _add_resources(pages, [own.resources for own in linking], bases)
        sizes = [own.links.size for own in linking]
        targets, ids = all_absolute(b"".join(own.links.hrefs for own in linking), sizes, bases)
        urls = np.array(targets, object)
        for page, own, span in zip(pages, linking, _spans(sizes), strict=True):
            if own.keeps_fragments:
                page["fragments"] = _fragments(unpacked(own.links.hrefs), urls[ids[span]])
            if own.announced:
                followed = (
                    () if is_nofollow(own.links.rels.decode(errors="replace")) else urls[ids[span]].tolist()
                )
                if unlinked := set(own.announced).difference(followed, [page["source"]]):
                    self.announce(page, Event.ANNOUNCED, sorted(unlinked))
        return targets, ids

    def _sketch(self) -> None:
        texts = [(page, text) for page, text, _ in self._unsketched if text is not None]
        prose = [(page, prose) for page, _, prose in self._unsketched]
        for describe, pages in ((sketches.describe, texts), (sketches.describe_prose, prose)):
            columns = describe([text for _, text in pages])._asdict() if pages else {}
            for name, column in columns.items():
                values = column.tolist() if column.ndim == 1 else map(np.ndarray.tobytes, column)
                for (page, _), value in zip(pages, values, strict=True):
                    page[name] = value
        self._unsketched, self._text_bytes = [], 0


def as_lines(entries: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, entries)))


def _add_resources(pages: list[Facts], resources: list[list[str] | None], bases: list[Bases]) -> None:
    sizes = [len(own or ()) for own in resources]
    targets, ids = all_absolute(packed(chain.from_iterable(filter(None, resources))), sizes, bases)
    urls = np.array([*map(normal, targets)], object)[ids].tolist()
    for page, own, span in zip(pages, resources, _spans(sizes), strict=True):
        if own is not None:
            page["resources"] = as_lines(urls[span])


def _fragments(hrefs: list[str], targets: Iterable[str]) -> str:
    """The targets that have a fragment, with it."""
    pairs = zip(hrefs, targets, strict=True)
    found = dict.fromkeys((target, href.partition("#")[2]) for href, target in pairs if "#" in href)
    parts = ((normal(target), fragment.strip().replace("\n", "")) for target, fragment in found)
    return as_lines(f"{url}#{fragment}" for url, fragment in parts if url and fragment)


def _spans(sizes: list[int]) -> Iterator[slice]:
    return starmap(slice, pairwise(accumulate(sizes, initial=0)))
