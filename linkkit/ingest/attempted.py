"""A fetch list as an input: each URL on it was handed to the crawler when the list was written."""

import os
import time
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import files
from linkkit._runtime.arrays import spans, string_buffers
from linkkit.graph import Event
from linkkit.options import STDIN, ReadOptions
from linkkit.readers import NODE, read_table
from linkkit.readers.rows import Input, Rows

_PIECE_ROWS = 1 << 17


def attempted_input(path: str, options: ReadOptions) -> Input:
    written = (time.time_ns() if path == STDIN else os.stat(path).st_mtime_ns) // 1_000_000
    listed = read_table(path, [NODE], options)
    urls, count = listed[NODE.name].combine_chunks(), len(listed)
    table = pa.table(
        {
            "source": urls.cast(pa.string()),
            "target": pa.repeat("", count),
            "line": listed["line"],
            "fetched_at": pa.repeat(pa.scalar(written, pa.timestamp("ms", "UTC")), count),
            "event": np.full(count, Event.HANDED_OUT, np.int8),
            "is_page": np.zeros(count, bool),
        }
    )
    # Its lines are numbered from the start of the file already, so no piece moves the count on.
    pieces = (partial(Rows, table[span], line_count=0) for span in spans(count, _PIECE_ROWS))
    digest = files.checksum(f"attempted {written}".encode(), *(part.data for part in string_buffers(urls)))
    return Input(path, "fetch list", pieces, lambda: digest)
