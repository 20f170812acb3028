"""A folder of built HTML, as a static server would serve it. Its pages are parsed as a WARC's are.

A server answers for one file under many URLs, such as `guide/`, `guide/index.html` and `guide/?lang=en`.
Here each file has one URL, and links to any of the others are rewritten to it.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import with_columns
from linkkit._runtime.files import checksum
from linkkit.errors import InputError, UsageError
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.io.paths import HTML_ENDINGS, INDEX_PAGES
from linkkit.readers.rows import Input, Piece, Rows
from linkkit.readers.warc.archive import read_pages
from linkkit.readers.warc.records import MAX_RECORD_BYTES
from linkkit.urls.normalise import normalise_url

DEFAULT_BASE_URL = "http://localhost/"
ERROR_PAGE = r"/404(?:\.html|/)$"
"""What a static server shows for a missing URL. It needs no link, and its own links should work."""
_OK, _MOVED, _NOT_FOUND = 200, 301, 404
_SITEMAP = re.compile(r"(?:^|/)sitemap[^/]*\.xml(?:\.gz)?\Z")
_LISTS_OF_URLS = ("resources", "fragments")
_SAFE_IN_PATHS = "/!$&'()*+,;=:@[]"


def open_folder(folder: str, options: ReadOptions) -> Input:
    server = _StaticServer(folder, options.base_url or DEFAULT_BASE_URL)
    pieces = (partial(server.with_answers, piece) for piece in read_pages(server.pages(), options))
    return Input(folder, "html", pieces, server.digest, "url", "file")


def start_page(written: str) -> str:
    """The one URL of a folder's home page, which may be written as `example.com/docs` or with its file."""
    url = normalise_url(written if "://" in written else f"https://{written}")[0].partition("?")[0]
    if not url:
        raise UsageError(f"a folder of HTML is served at a URL such as https://example.com/, not {written!r}")
    name = url.rpartition("/")[2]
    if name in INDEX_PAGES:
        return url.removesuffix(name)
    return url if not name or name.lower().endswith(HTML_ENDINGS) else f"{url}/"


class _StaticServer:
    def __init__(self, folder: str, base_url: str) -> None:
        self._folder, self._home = folder, start_page(base_url)
        self._base = self._home[: self._home.rfind("/") + 1]
        self._urls: dict[str, str] = {}
        """Each file's URL by its path. A folder's path gives that of its index page."""
        self._read = []
        for path in _files(folder):
            # Where a folder has two index pages, the first is served for it.
            parent, name = path[: path.rfind("/") + 1], path.rpartition("/")[2]
            served = parent if name in INDEX_PAGES and parent not in self._urls else path
            self._urls[path] = self._urls[served] = self._base + quote(os.fsencode(served), _SAFE_IN_PATHS)
            if name.lower().endswith(HTML_ENDINGS) or _SITEMAP.search(path):
                self._read.append(path)
        self._parsed = {self._urls[path] for path in self._read}
        self._answer = cache(self._look_up)

    def pages(self) -> Iterator[tuple[str, bytes]]:
        for path in self._read:
            try:
                with open(os.path.join(self._folder, path), "rb") as file:
                    size = min(os.fstat(file.fileno()).st_size, MAX_RECORD_BYTES + 1)
                    yield self._urls[path], file.read(size)
            except OSError as error:
                raise InputError(error.filename, f"cannot be read: {error.strerror}") from None

    def digest(self) -> str:
        stats = (os.stat(os.path.join(self._folder, path)) for path in self._read)
        return checksum(ascii([self._urls, [(stat.st_size, stat.st_mtime_ns) for stat in stats]]).encode())

    def with_answers(self, piece: Piece) -> Rows:
        """A piece with one URL for each file, and a row for each URL that it names and that is no page."""
        rows, named = piece().dense(), {self._home}

        def rewritten(urls: pa.Array) -> pa.Array:
            encoded = urls.dictionary_encode()
            named.update(distinct := encoded.dictionary.to_pylist())
            return pa.array([self._answer(url)[0] for url in distinct], pa.string()).take(encoded.indices)

        def rewritten_lines(texts: pa.Array) -> pa.Array:
            lines = pc.split_pattern(texts, "\n")
            parts = pc.extract_regex(lines.flatten(), "^(?P<url>[^#]*)(?P<fragment>.*)")
            urls = pc.binary_join_element_wise(rewritten(parts.field("url")), parts.field("fragment"), "")
            return pc.binary_join(pa.ListArray.from_arrays(lines.offsets, urls, mask=lines.is_null()), "\n")

        table = rows.table
        for name in {"source", "target", "canonical", *_LISTS_OF_URLS}.intersection(table.column_names):
            rewrite = rewritten_lines if name in _LISTS_OF_URLS else rewritten
            table = with_columns(table, **{name: rewrite(table[name].combine_chunks().cast(pa.string()))})
        if "soft_404" in table.column_names:
            is_missing = pc.and_not(table["soft_404"], pc.match_substring_regex(table["source"], ERROR_PAGE))
            table = with_columns(table, soft_404=is_missing)
        answers, now = RowBuilder(), pc.max(table["fetched_at"]).as_py() if len(table) else None
        add = partial(answers.add, 1, implied=True, fetched_at=now)
        add(self._home, event=Event.SEED)
        for url, status in sorted({found for found in map(self._answer, named) if found[1]}):
            if url not in self._parsed:
                add(url, [f"{url}/"] if status == _MOVED else (), status=status, is_page=status == _MOVED)
        table = pa.concat_tables([table, answers.finish(0).table], promote_options="default")
        return replace(rows, table=table)

    def _look_up(self, written: str) -> tuple[str, int]:
        """The one URL of what a link names, and its status, which is 0 for a URL outside the folder."""
        url = normalise_url(written)[0].partition("?")[0]
        if not f"{url}/".startswith(self._base):
            return written, 0
        path = re.sub("/+", "/", unquote(url[len(self._base) - 1 :], errors="surrogateescape"))
        if path and path[1:] in self._urls:
            return self._urls[path[1:]], _OK
        return url, _MOVED if f"{path}/"[1:] in self._urls else _NOT_FOUND


def _files(folder: str, prefix: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The paths of a folder's files. Symbolic links are followed, unless they lead back to a folder above."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        # Descending order puts index.html before index.htm.
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
    except OSError as error:
        raise InputError(folder, f"cannot be read: {error.strerror}") from None
    for entry in entries:
        if os.path.isfile(entry):
            yield prefix + entry.name
        elif os.path.isdir(entry):
            yield from _files(entry.path, f"{prefix}{entry.name}/", above | {real})
