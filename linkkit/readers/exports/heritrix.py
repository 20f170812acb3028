"""Heritrix's `crawl.log`. It names only one referrer of each URL, so it gives attempts and never links."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.fields.cells import Cells, mask, parse_chunk
from linkkit.readers.fields.times import parse_time
from linkkit.readers.formats import Contents
from linkkit.readers.io.chunks import Text, chunks
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import ROW_SCHEMA, Rows
from linkkit.urls.names import matches

# The time, status, size, URL, the hops from the seed, the referrer and the media type.
_LINE = (
    r"^(?P<fetched_at>\S+) +(?P<status>-?\d{1,5}) +(?:\d+|-) +(?P<source>\S+) +"
    r"(?P<hops>\S+) +\S+ +(?P<type>\S+)"
)
# The codes that say that no request was made. Any other code below 100 is a request that had no answer.
_UNREQUESTED = {
    -9998: Event.BLOCKED,
    # Out of scope, blocked by a setting, a likely trap, too many hops away, deleted, or no URL that it takes.
    **dict.fromkeys((-5000, -63, -5001, -5002, -4000, -4001, -4002, -6000, -7, 0), Event.DECLINED),
    # Over quota, out of time, or put off for a prerequisite: another crawl may well fetch these.
    **dict.fromkeys((-5003, -5004, -50), Event.UNREACHED),
}


def read(stream: ByteStream, _options: ReadOptions) -> Contents:
    texts = enumerate(chunks(stream))
    return Contents("heritrix", (partial(parse_chunk, partial(_parse, not at), text) for at, text in texts))


def _parse(at_start: bool, text: Text) -> Rows:
    cells = Cells.from_lines(text, _LINE)
    if at_start and (is_entry := mask(cells.columns["source"].is_valid())).any():
        cells.drop(np.cumsum(is_entry) == 0)  # title lines
    cells.reject(cells.columns["source"].is_null(), "the line does not have the fields of a crawl log")
    cells.decode()
    cells.skipped = cells.drop(~matches(cells.columns["source"], "(?i)^https?://"))
    cells.columns["event"] = cells.columns["status"]
    cells.convert("event", lambda code: _UNREQUESTED.get(int(code), Event.ATTEMPT), pa.int8())
    cells.convert("status", lambda code: int(code) if 100 <= int(code) <= 999 else 0, pa.int16())
    cells.convert("fetched_at", parse_time, ROW_SCHEMA.field("fetched_at").type)
    hops, media = cells.columns.pop("hops"), cells.columns.pop("type")
    # With no answer there is no type, but the last hop tells a link from an embed, a guess or robots.txt.
    maybe_page = matches(media, "(?i)^(?:unknown|no-type|-)$") & ~matches(hops, "(?i)[EXI]$")
    is_page = (matches(media, "(?i)html") | maybe_page) & ~matches(hops, "(?i)P$")
    cells.columns |= {"target": pa.repeat("", len(is_page)), "is_page": pa.array(is_page)}
    return cells.rows()
