"""Lists of URLs as inputs: a crawl's seeds, and the fetch lists that were handed to its crawler."""

import os
import time
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import files
from linkkit._runtime.arrays import Ints, spans, string_buffers, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.options import STDIN, ReadOptions
from linkkit.readers import NODE, ROW_SCHEMA, read_table
from linkkit.readers.fields.times import AHEAD, latest_time
from linkkit.readers.rows import Input, Rows
from linkkit.readers.sidefiles.entries import read_entries

_PIECE_ROWS = 1 << 17


def seeds_input(path: str, options: ReadOptions) -> Input:
    """The file may be the one that scores take their seeds from, so it may have weights."""
    seeds = read_entries(path, "seeds", options)
    return _list_input(path, "seeds", "seeds", seeds.names, seeds.lines, event=Event.SEED)


def attempted_input(path: str, options: ReadOptions) -> Input:
    """Each URL counts as tried at the time when the list was written."""
    written = (time.time_ns() if path == STDIN else os.stat(path).st_mtime_ns) // 1_000_000
    if written > latest_time():
        date = datetime.fromtimestamp(written / 1000, UTC).date()
        raise InputError(path, f"its date, {date}, {AHEAD}; set it to the time of the crawl with 'touch -d'")
    listed = read_table(path, [NODE], options)
    urls, lines = listed[NODE.name].combine_chunks(), to_numpy(listed["line"])
    facts = {"event": Event.HANDED_OUT, "fetched_at": written, "is_page": False}
    return _list_input(path, "fetch list", f"attempted {written}", urls, lines, **facts)


def _list_input(
    path: str, format_name: str, meaning: str, urls: pa.Array, lines: Ints, **facts: int
) -> Input:
    """Every row has the same `facts`. Two lists are the same input if they agree in `meaning` and URLs."""
    count = len(urls)
    columns = {
        "source": urls.cast(pa.string()),
        "target": pa.repeat("", count),
        "line": lines.astype(np.int64),
    }
    for name, value in facts.items():
        columns[name] = pa.repeat(pa.scalar(value, ROW_SCHEMA.field(name).type), count)
    table = pa.table(columns)
    # Its lines are numbered from the start of the file already, so no piece moves the count on.
    pieces = (partial(Rows, table[span], line_count=0) for span in spans(count, _PIECE_ROWS))
    digest = files.checksum(meaning.encode(), *(part.data for part in string_buffers(urls)))
    return Input(path, format_name, pieces, lambda: digest)
