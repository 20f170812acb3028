"""One response as `ingest` would read it, for crawlers that are written in Python."""

import io
from functools import partial
from typing import Any

from linkkit.errors import InputError
from linkkit.readers.io import processes
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.warc.archive import parse_batch
from linkkit.readers.warc.batches import batches
from linkkit.readers.warc.records import records
from linkkit.urls.sketches import MIN_SHINGLES


def read_response(record: bytes) -> dict[str, Any]:
    """The page in one WARC `response` record, as an object that `ingest` reads from JSON Lines.

    It has `url`, `fetch_status`, `fetched_at`, `links`, `canonical` and `digest`. A page with next to no
    text has no digest, since pages with equal digests are merged.
    """
    stream = ByteStream("the record", io.BytesIO(record).readinto)
    batch = next(batches(records(stream, salvage=False)), None)
    rows = batch and processes.call_if_needed(partial(parse_batch, batch, False)).dense()
    if not rows or not len(rows.table):
        raise InputError(
            stream.name, rows.rejects[0].reason if rows and rows.rejects else "holds no response"
        )
    page = rows.table.slice(0, 1).to_pylist()[0]
    links = zip(rows.table["target"].to_pylist(), rows.table["nofollow"].to_pylist(), strict=True)
    return {
        "url": page["source"],
        "fetch_status": page["status"],
        "fetched_at": page["fetched_at"].isoformat(),
        "links": [{"url": url, "nofollow": nofollow} for url, nofollow in links if url],
        "canonical": page.get("canonical"),
        "digest": f"{page['digest']:016x}" if (page.get("shingles") or 0) >= MIN_SHINGLES else None,
    }
