"""What `links` and `related` share: answering the nodes named as arguments, or on standard input."""

import io
import select
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, cast

import click

from linkkit import api
from linkkit.cli.inputs import GraphSource
from linkkit.cli.options import option
from linkkit.cli.output import Output
from linkkit.options import STDIN

_BATCH_BYTES = 8 << 20
# A program that sends this much at once is not waiting for each answer, so we may wait for a larger batch.
_BULK_BYTES, _BULK_PAUSE_SECONDS = 4096, 0.02

mark_ends_option = option(
    "--mark-ends", "Close each answer with a row that has only the node; for an unknown node, an empty row."
)


def check_queries(source: GraphSource, queries: Sequence[str]) -> None:
    if STDIN in queries and (len(queries) > 1 or source.path == STDIN):
        raise click.UsageError("With - as NODE, name no other node, and give GRAPH as a file or a store.")


def answer_queries(answer: Callable[..., Any], queries: Sequence[str], out: Output) -> None:
    """Print the answers. `answer` takes some names and `strict`, as `LinkIndex.query` does."""
    if STDIN not in queries:
        out.table(answer(queries))
        return
    asked: Iterable[list[str]] = chain([[]], _waiting_names(cast(io.BufferedReader, sys.stdin.buffer)))
    answers = (api.Stream.of(answer(names, strict=False)) for names in asked)
    nothing = next(answers)
    if out.file or out.chosen_format not in (None, "tsv", "csv", "jsonl"):
        out.table(api.Stream(nothing.schema, chain.from_iterable(one.batches for one in answers)))
        return
    # Each answer is a table of its own, and so is flushed before the next question is read.
    for rows in chain([nothing] if out.header else [], answers):
        out.table(rows)
        left = None if out.limit is None else out.limit - (rows.row_count or 0)
        if left is not None and left <= 0:
            return
        out = replace(out, header=False, limit=left)


def _waiting_names(stream: io.BufferedReader) -> Iterator[list[str]]:
    """The first field of each line, in batches of all the whole lines that have arrived."""
    pending = bytearray()
    while data := _read_waiting(stream):
        pending += data
        if b"\n" in data:
            end = pending.rfind(b"\n") + 1
            yield _first_fields(pending[:end])
            del pending[:end]
    if pending:
        yield _first_fields(pending)


def _read_waiting(stream: io.BufferedReader) -> bytearray:
    """Wait for some input, then take all that is there."""
    data = bytearray(stream.read1(_BATCH_BYTES))
    deadline = time.monotonic() + (_BULK_PAUSE_SECONDS if len(data) >= _BULK_BYTES else 0)
    with suppress(io.UnsupportedOperation):  # a stream in memory has nothing to wait on
        while data and len(data) < _BATCH_BYTES:
            ready, _, _ = select.select([stream], [], [], max(deadline - time.monotonic(), 0))
            if not (ready and (more := stream.read1(_BATCH_BYTES))):
                break
            data += more
    return data


def _first_fields(lines: bytearray) -> list[str]:
    text = lines.decode("utf-8-sig", "replace").removesuffix("\n")
    return [line.partition("\t")[0].strip() for line in text.split("\n")]
