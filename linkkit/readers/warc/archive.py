"""WARC, WAT and WACZ files. Records are cut out in order, and parsed in batches on all cores."""

import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice

from linkkit._runtime import resources, tuning
from linkkit.errors import InputError, needs_extra
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.formats import Contents
from linkkit.readers.io import processes
from linkkit.readers.io.streams import ByteStream, decompressed, random_access
from linkkit.readers.rows import Piece, Rows
from linkkit.readers.warc import responses, wat
from linkkit.readers.warc.batches import WarcBatch, batches, pairing_keys
from linkkit.readers.warc.fetches import Fetch, ResponseRows
from linkkit.readers.warc.hrefs import is_web
from linkkit.readers.warc.page import Html, Page
from linkkit.readers.warc.records import WarcRecord, records
from linkkit.readers.warc.statements import header_facts
from linkkit.readers.warc.vocabulary import SECONDS_SAVED_PER_BYTE

# Fewer batches than this are parsed before another process could start.
_BATCHES_WORTH_PROCESSES = 4
_HTML_AT_ONCE = 4 << 20
_WARC_ENDINGS = (".warc", ".warc.gz", ".warc.zst")


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    if stream.peek(2) == b"PK":
        return Contents("warc", _pieces(_wacz_records(stream, options.salvage), options))
    form = "wat" if b'"Envelope"' in stream.peek(1 << 12) else "warc"
    return Contents(form, _pieces(records(stream, options.salvage), options))


def read_pages(pages: Iterable[tuple[str, bytes]], options: ReadOptions) -> Generator[Piece, None, None]:
    """Files of HTML, each with its URL, read as if a server had just sent them."""
    head = f"\nWARC-Date: {datetime.now(UTC).isoformat()}\nContent-Type: text/html\nWARC-Target-URI: "
    return _pieces(
        (WarcRecord("resource", (head + url).encode(), html) for url, html in pages), options, sparse=False
    )


def parse_batch(batch: WarcBatch, anchors: bool, sparse: bool = False) -> Rows:
    """With `sparse`, the facts of fetches are in `Rows.facts`, which is quicker."""
    tuning.foresee(batch.size * SECONDS_SAVED_PER_BYTE)
    rows = ResponseRows(anchors)
    # The parser drives Python's code out of the processor's cache. So each stage takes many pages in a row.
    for group in _opened(_fetches(batch, rows.builder)):
        parsed = iter(_parsed([page for _, page in group if isinstance(page, Html)]))
        for fetch, page in group:
            rows.add(fetch, next(parsed) if isinstance(page, Html) else page)
    finished = rows.builder.finish(batch.count)
    return finished if sparse else finished.dense()


def _fetches(batch: WarcBatch, rows: RowBuilder) -> Iterator[Fetch]:
    for line, record in batch.fetches:
        # The answer to a HEAD or a POST does not say what a browser would find at the URL.
        if batch.other_requests and pairing_keys(record) & batch.other_requests:
            rows.skipped += 1
            continue
        try:
            response = (wat if record.kind == "wat" else responses).response_of(record)
            if response and is_web(response.url):
                facts = header_facts(response) | {"warc": record.file, "offset": record.offset}
                yield Fetch(line, response, facts, len(record.block))
            elif response:
                rows.skipped += 1
        except ValueError as error:
            rows.reject(line, str(error), record.url)


def _opened(fetches: Iterator[Fetch]) -> Iterator[list[tuple[Fetch, Page | Html | ValueError | None]]]:
    """Groups of fetches, each with its page. Any HTML is read, since a challenge may come with any status."""
    group, size = [], 0
    for fetch in fetches:
        page: Page | Html | ValueError | None
        try:
            page = (
                fetch.response.page() if fetch.response.is_html and fetch.response.repeats is None else None
            )
        except ValueError as error:
            page = ValueError(str(error))  # without the traceback, which holds the body
        group.append((fetch, page))
        if isinstance(page, Html) and (size := size + len(page.content)) >= _HTML_AT_ONCE:
            yield group
            group, size = [], 0
    yield group


def _parsed(pages: list[Html]) -> list[Page | ValueError]:
    if not pages:  # a WAT file needs no parser
        return []
    with needs_extra("warc", "Reading WARC files"):
        from linkkit.readers.warc.markup import parse_pages
    return parse_pages(pages)


def _pieces(
    found: Iterator[WarcRecord], options: ReadOptions, sparse: bool = True
) -> Generator[Piece, None, None]:
    later = batches(found)
    first = list(islice(later, _BATCHES_WORTH_PROCESSES))
    # Walking a page's links holds the GIL, so threads alone would not use every core.
    apart = resources.threads() > 1 and (len(first) == _BATCHES_WORTH_PROCESSES or processes.are_running())
    processes.fork_ahead(min(resources.threads(), len(first)))
    for batch in chain(first, later):
        work = partial(parse_batch, batch, options.anchors, sparse)
        yield partial(processes.call if apart else processes.call_if_needed, work)


def _wacz_records(stream: ByteStream, salvage: bool, is_inner: bool = False) -> Iterator[WarcRecord]:
    """A WACZ is a zip file with WARCs in it, or with other WACZ files that have them."""
    endings = _WARC_ENDINGS if is_inner else (*_WARC_ENDINGS, ".wacz")
    with random_access(stream) as file:
        try:
            package = zipfile.ZipFile(file)
            names = sorted(name for name in package.namelist() if name.lower().endswith(endings))
            if not (names := [name for name in names if not name.startswith("__MACOSX/")]):
                raise InputError(stream.name, "is a zip archive with no WARC file in it")
            for name in names:
                with package.open(name) as member:
                    packed = ByteStream(f"{stream.name}, {name}", member.readinto)  # type: ignore[attr-defined]
                    if name.lower().endswith(".wacz"):
                        yield from _wacz_records(packed, salvage, is_inner=True)
                    else:
                        yield from records(decompressed(packed, salvage), salvage)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(stream.name, f"cannot be read as a WACZ file ({error}); get it again") from None
