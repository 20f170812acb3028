"""Made-up crawls of any size, streamed. The same seed gives the same rows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import BinaryIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Ints, string_buffers
from linkkit.errors import UsageError
from linkkit.generate.model import CopyingModel, LinkBatch
from linkkit.writers import Stream

T = TypeVar("T")

MAX_PAGES = 2**31 - 1
MAX_LINKS = 10**15


class GeneratedCrawl:
    """Rows of `source, target`, made block by block each time that they are asked for."""

    def __init__(self, pages: int, links: int, alpha: float, random_seed: int, numbers: bool) -> None:
        self._links, self._numbers = links, numbers
        self._settings = pages, links, alpha, random_seed

    def stream(self) -> Stream:
        """The rows as Arrow batches."""
        kind = pa.int64() if self._numbers else pa.string()
        schema = pa.schema({"source": kind, "target": kind})

        def batch(block: LinkBatch) -> pa.RecordBatch:
            names = self._names(block.pages)
            return pa.record_batch([names.take(block.sources), names.take(block.targets)], schema)

        return Stream(schema, self._map(batch), self._links)

    def write_tsv(self, sink: BinaryIO, header: bool = False) -> None:
        """Write `stream()` as TSV. This is faster than the general writer, as no name needs escaping."""

        def lines(block: LinkBatch) -> memoryview:
            sources = block.pages[: block.sources.max(initial=0) + 1]
            cells = pa.concat_arrays([self._cells(block.pages, "\n"), self._cells(sources, "\t")])
            places = np.empty(2 * len(block.targets), np.int32)
            places[0::2], places[1::2] = block.sources + np.int32(len(block.pages)), block.targets
            return string_buffers(cells.cast(pa.large_string()).take(places))[1].data

        if header:
            sink.write(b"source\ttarget\n")
        sink.writelines(self._map(lines))

    @cached_property
    def _model(self) -> CopyingModel:
        return CopyingModel(*self._settings)

    def _names(self, pages: Ints) -> pa.Array:
        return pa.array(pages) if self._numbers else self._model.sites.urls(pages)

    def _cells(self, pages: Ints, end: str) -> pa.Array:
        if self._numbers:
            return pc.binary_join_element_wise(pa.array(pages).cast(pa.string()), end, "")
        return self._model.sites.urls(pages, end)

    def _map(self, render: Callable[[LinkBatch], T]) -> Iterator[T]:
        model = self._model
        with progress.task("Generating links", model.block_count) as advance:
            for result in resources.imap(lambda n: render(model.block(n)), range(model.block_count)):
                yield result
                advance(1)


def generate(
    pages: int = 100_000,
    links: int | None = None,
    *,
    alpha: float = 0.2,
    random_seed: int = 0,
    numbers: bool = False,
) -> GeneratedCrawl:
    """A crawl of exactly `links` rows (ten a page by default) among at most `pages` URLs, or numbers.

    Indegree follows a power law of exponent (2 - alpha) / (1 - alpha). Nothing is made until the result's
    `stream()` is read or its `write_tsv(sink)` is called.
    """
    links = 10 * pages if links is None else links
    if not 2 <= pages <= MAX_PAGES:
        raise UsageError(f"`pages` must be from 2 to {MAX_PAGES:,}, not {pages:,}")
    if not 1 <= links <= MAX_LINKS:
        raise UsageError(f"`links` must be from 1 to {MAX_LINKS:,}, not {links:,}")
    if not 0 <= alpha <= 1:
        raise UsageError(f"`alpha` must be from 0 to 1, not {alpha}")
    return GeneratedCrawl(min(pages, links + 1), links, alpha, random_seed % 2**64, numbers)
