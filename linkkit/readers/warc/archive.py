"""WARC, WAT and WACZ files. Records are cut out in order, and parsed in batches on all cores."""

import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from linkkit._runtime import resources, tuning
from linkkit.errors import InputError, needs_extra
from linkkit.options import ReadOptions
from linkkit.readers.formats import Contents
from linkkit.readers.io import processes
from linkkit.readers.io.streams import ByteStream, decompressed, random_access
from linkkit.readers.rows import Piece, Rows
from linkkit.readers.warc import responses, wat
from linkkit.readers.warc.batches import WarcBatch, batches, pairing_keys
from linkkit.readers.warc.fetches import Fetch, ResponseRows
from linkkit.readers.warc.hrefs import is_web
from linkkit.readers.warc.page import Html, Response
from linkkit.readers.warc.records import WarcRecord, records
from linkkit.readers.warc.statements import header_facts
from linkkit.readers.warc.vocabulary import SECONDS_SAVED_PER_BYTE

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
    return _pieces((WarcRecord("resource", (head + url).encode(), html) for url, html in pages), options)


def parse_batch(batch: WarcBatch, anchors: bool) -> Rows:
    """Each stage takes many pages in a row, since the parser drives Python's code out of the cache."""
    tuning.foresee(batch.size * SECONDS_SAVED_PER_BYTE)
    rows, waiting, size = ResponseRows(anchors), list[Fetch](), 0
    for line, record in batch.fetches:
        # The answer to a HEAD or a POST does not say what a browser would find at the URL.
        if batch.other_requests and pairing_keys(record) & batch.other_requests:
            rows.skipped += 1
            continue
        try:
            response = (wat if record.kind == "wat" else responses).response_of(record)
            if response and is_web(response.url):
                waiting.append(fetch := _fetch(line, record, response))
                size += len(fetch.page.content) if isinstance(fetch.page, Html) else 0
            elif response:
                rows.skipped += 1
        except ValueError as error:
            rows.reject(line, str(error), record.url)
        if size >= _HTML_AT_ONCE:
            _add_parsed(rows, waiting)
            waiting, size = [], 0
    _add_parsed(rows, waiting)
    return rows.finish(batch.count)


def _fetch(line: int, record: WarcRecord, response: Response) -> Fetch:
    facts = {"line": line, "source": response.url, "warc": record.file, "offset": record.offset}
    fetch = Fetch(response, facts | header_facts(response), len(record.block))
    # Any HTML is read, since a challenge may come with any status.
    if response.is_html and response.repeats is None:
        try:
            fetch.page = response.page()
        except ValueError as error:
            fetch.page = ValueError(str(error))  # without the traceback, which holds the body
    return fetch


def _add_parsed(rows: ResponseRows, fetches: list[Fetch]) -> None:
    if unparsed := [fetch.page for fetch in fetches if isinstance(fetch.page, Html)]:
        with needs_extra("warc", "Reading WARC files"):
            from linkkit.readers.warc.markup import parse_pages
        pages = iter(parse_pages(unparsed))
    for fetch in fetches:
        fetch.page = next(pages) if isinstance(fetch.page, Html) else fetch.page
        rows.add_fetch(fetch)


def _pieces(found: Iterator[WarcRecord], options: ReadOptions) -> Generator[Piece, None, None]:
    later, threads = batches(found), resources.threads()
    first = list(islice(later, threads))
    # Making a page's rows holds the GIL, so threads alone would not use every core.
    apart = threads > 1 and (len(first) > 1 or processes.are_running())
    call = processes.call if apart else processes.call_if_needed
    processes.fork_ahead(len(first))
    while batch := first.pop(0) if first else next(later, None):
        yield partial(call, partial(parse_batch, batch, options.anchors))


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
