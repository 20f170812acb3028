"""URLs, best first, in the forms that crawlers take."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit.writers.text import tsv_lines

# Nutch reads a score of exactly 1 as "not set", and its seeds start there. It keeps a float32.
_NUTCH_BEST, _NUTCH_WORST = 2.0, 1.001


def fetch_list_lines(
    batches: Iterable[pa.RecordBatch], count: int | None, format: str
) -> Iterator[memoryview]:
    """The first column's URLs. Nutch sorts by score, so it gets scores that fall down the list of `count`."""
    written = 0
    for batch in batches:
        urls = batch.column(0).cast(pa.string())
        columns = [_prefixed("F+ ", urls) if format == "heritrix" else urls]
        if format == "nutch":
            places = np.arange(written, written + len(urls)) / (count or 1)
            scores = np.round(_NUTCH_BEST - (_NUTCH_BEST - _NUTCH_WORST) * places, 7)
            columns.append(_prefixed("nutch.score=", pa.array(scores).cast(pa.string())))
        yield tsv_lines(pa.record_batch(columns, names=["url", "score"][: len(columns)]))
        written += len(urls)


def _prefixed(prefix: str, texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(prefix, texts, "")
