import sys
from dataclasses import replace

import click

from linkkit import api
from linkkit.cli import argument, command, confirm, option, wait_option
from linkkit.cli.inputs import read_options
from linkkit.options import STDIN, ReadOptions


@command
def ingest(
    inputs: tuple[str, ...] = argument("[FILE]..."),
    into: str = option("--into STORE", "The store; it is made if need be.", required=True),
    attempted: tuple[str, ...] = option("--attempted PATH", "A fetch list that the crawler was given."),
    seeds: tuple[str, ...] = option("--seeds PATH", "URLs to crawl though nothing links to them."),
    anchors: bool = option("--anchors", "Keep anchor text."),
    wait: bool = wait_option,
    reading: ReadOptions = read_options,
) -> None:
    """Add links to a store.

    FILE is a file, a folder, a quoted glob, or - for standard input, which is also the default.
    All of them go in or none does, and one that the store holds already is skipped.

    $ linkkit ingest links.tsv.gz --into crawl.lk
    $ linkkit ingest --seeds seeds.txt --into crawl.lk
    $ linkkit ingest tonight/*.warc.gz --attempted fetch.txt --into crawl.lk
    """
    if not inputs and not attempted and not seeds:
        if sys.stdin.isatty():
            raise click.UsageError("Name a FILE, or pipe links in.")
        inputs = (STDIN,)
    reading = replace(reading, anchors=anchors)
    if done := api.ingest(inputs, into, reading, attempted=attempted, seeds=seeds, wait=wait):
        confirm(f"{into}: ingest {done.id} kept {done.rows.kept:,} of {done.rows.read:,} rows")
    else:
        confirm(f"{into}: nothing new to ingest")
