import io
import os
import select
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, cast

import click

from linkkit.cli.base import Command
from linkkit.cli.inputs import GraphSource, required_graph_argument
from linkkit.cli.output import Output, table_output
from linkkit.options import STDIN

if TYPE_CHECKING:
    from linkkit.writers import Stream

_BATCH_BYTES = 8 << 20
# A program that sends this much at once is not waiting for each answer, so we may wait for a larger batch.
_BULK_BYTES, _BULK_PAUSE_SECONDS = 4096, 0.02


@click.command("links", cls=Command)
@required_graph_argument
@click.argument("queries", metavar="NODE...", nargs=-1, required=True)
@click.option("--in/--out", "inward", help="The nodes that link here, or those linked to. Default: --out.")
@click.option(
    "--mark-ends",
    is_flag=True,
    help="Close each answer with a row that has no neighbour; for an unknown node, no node either.",
)
@table_output
def command(
    source: GraphSource, queries: tuple[str, ...], inward: bool, mark_ends: bool, out: Output
) -> None:
    """List what some nodes link to, or what links to them.

    Prints node, neighbour. With - as NODE, it answers each line of standard input as it arrives, so
    that another program can keep it open. A BVGraph is queried without being decompressed.

    \b
    Examples:
      linkkit links crawl.lk https://example.com/ --in
      linkkit links crawl.graph - --mark-ends < pages.txt
    """
    from linkkit.api.queries import LinkIndex
    from linkkit.writers import Stream

    if STDIN in queries and (len(queries) > 1 or source.path == STDIN):
        raise click.UsageError("With - as NODE, name no other node, and give GRAPH as a file or a store.")
    index = LinkIndex(source.path, "in" if inward else "out", source.options, source.reading)
    if STDIN not in queries:
        names = [os.fsencode(query).decode(errors="replace").strip() for query in queries]
        out.table(index.query(names, mark_ends=mark_ends))
        return
    batches = _waiting_names(cast(io.BufferedReader, sys.stdin.buffer))
    answers = (index.query(names, mark_ends=mark_ends, strict=False) for names in batches)
    if out.file or out.chosen_format not in (None, "tsv", "csv", "jsonl"):
        out.table(Stream(index.schema, chain.from_iterable(answer.batches for answer in answers)))
    else:
        _print_each(chain([index.query([])] if out.header else [], answers), out)


def _print_each(answers: Iterable["Stream"], out: Output) -> None:
    """Each answer is a table of its own, and so is flushed before the next question is read."""
    for answer in answers:
        out.table(answer)
        left = None if out.limit is None else out.limit - (answer.row_count or 0)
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
