"""Reading many pages a stage at a time.

The parser drives Python's code out of the processor's cache. So Python's work on a page takes less than
half as long if it is done for many pages in a row.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from linkkit.readers.warc.page import Page, Response, Stage
from linkkit.readers.warc.statements import Facts

_BYTES_AT_ONCE = 4 << 20


@dataclass
class Fetch:
    line: int
    response: Response
    facts: Facts
    stored_size: int
    page: Page | Stage | ValueError | None = None


def with_pages(fetches: Iterable[Fetch]) -> Iterator[Fetch]:
    """Each fetch that has HTML gets its page, or the error that says why it has none."""
    unpacked = _advanced(map(_begun, fetches))
    scanned = _advanced(unpacked)
    return _advanced(scanned)


def _begun(fetch: Fetch) -> Fetch:
    # Any HTML is read, since a challenge may come with any status.
    if fetch.response.is_html and fetch.response.repeats is None:
        fetch.page = Stage(0, fetch.response.page)
    return fetch


def _advanced(fetches: Iterable[Fetch]) -> Iterator[Fetch]:
    done, size = [], 0
    for fetch in fetches:
        done.append(fetch)
        if isinstance(stage := fetch.page, Stage):
            try:
                fetch.page = stage.run()
            except ValueError as error:
                fetch.page = ValueError(str(error))  # without the traceback, which holds the page
            size += fetch.page.size if isinstance(fetch.page, Stage) else stage.size
        if size >= _BYTES_AT_ONCE:
            yield from done
            done, size = [], 0
    yield from done
