import functools
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import click

from linkkit import api
from linkkit._runtime.text import counted
from linkkit.cli import argument, bundle, command, config, confirm, option
from linkkit.cli.inputs import graph_options
from linkkit.cli.selecting import select_options
from linkkit.cli.values import BASENAME, POSITIVE


@command
def crawl(
    folder: str = argument("FOLDER", type=BASENAME, is_eager=True, callback=config.read_folder_config),
    starts: tuple[str, ...] = argument("[SEED]...", type=BASENAME),
    crawling: api.CrawlOptions = bundle(
        api.CrawlOptions,
        option("--anywhere", "Go to any public site, with -n 50000 --domain-cap 100."),
        option("--for DURATION", "Start no request after this. Default: 20h.", "duration"),
        option("--delay DURATION", "The least wait between requests to a host. Default: 1s."),
        option("--concurrency N", "Requests in flight. Default: $default.", type=POSITIVE),
        option("--timeout DURATION", "The longest that a response may take. Default: 30s."),
        option("--max-size SIZE", "The largest that a response may be. Default: 50M."),
        option("--insecure", "Accept any TLS certificate."),
        option("--audit", "Also check embedded resources and links to other sites."),
    ),
    choice: api.SelectOptions = select_options,
    options: api.GraphOptions = graph_options,
) -> None:
    """Crawl politely from some seeds, into a folder.

    It selects, fetches and ingests until -n or the time is spent, or nothing is due, and stays on the
    seeds' domains unless --include or --anywhere is given. A SEED is a URL or a file of them, and is
    remembered. FOLDER gets the store crawl.lk and warcs/, and may hold options in linkkit.toml.

    -n and the caps count over the whole run. The default user agent is linkkit/VERSION.

    $ linkkit crawl site https://example.org/
    $ linkkit crawl ~/crawl seeds.txt --anywhere --refresh 20% --for 6h
    """
    # Unlike a selection, a crawl has its own rule for when this option is left out.
    crawling = replace(crawling, retry_after=click.get_current_context().params["retry_after"])
    tally = api.Tally()
    with _showing(tally):
        api.crawl(folder, starts, crawling, _kept_current(choice), options, tally)
    confirm(f"{folder}: {counted(tally.requests, 'request')}; the crawl stopped, as {tally.ending}")


def _kept_current(choice: api.SelectOptions) -> Callable[[], api.SelectOptions]:
    """The options, with the exclusions that the config files name at each call, unless any were typed."""
    context = click.get_current_context()
    if context.get_parameter_source("exclude") == click.core.ParameterSource.COMMANDLINE:
        return lambda: choice

    @functools.lru_cache(1)
    def read(_times: object) -> api.SelectOptions:
        exclude = cast(list[str], config.defaults_for(context).get("exclude", ()))
        return replace(choice, exclude=tuple(exclude))

    return lambda: read(tuple(map(os.path.getmtime, filter(os.path.exists, config.files_in_force(context)))))


@contextmanager
def _showing(tally: api.Tally) -> Iterator[None]:
    """Keep one line of progress up to date, on a terminal."""
    if not sys.stderr.isatty() or logging.getLogger("linkkit").level > logging.WARNING:
        yield
        return
    from rich.console import Console
    from rich.live import Live

    started = time.monotonic()

    def line() -> str:
        rate = tally.pages / (time.monotonic() - started)
        new = f", {min(tally.new_pages / tally.judged, 1):.0%} new" if tally.judged else ""
        waiting = counted(tally.hosts_waiting, "host")
        return f"{counted(tally.pages, 'page')}, {rate:,.1f} a second{new}; {waiting} waiting"

    console = Console(stderr=True, highlight=False)
    with Live(console=console, get_renderable=line, transient=True, redirect_stdout=False):
        yield
