"""Running a crawl in a folder."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import timedelta

from linkkit._runtime import progress, resources
from linkkit.api.selection import with_files_read
from linkkit.errors import UsageError, needs_extra
from linkkit.fetch import USER_AGENT, CrawlOptions, Tally
from linkkit.fetch.folder import CrawlFolder
from linkkit.fetch.scope_lists import ScopeLists
from linkkit.fetch.seeds import urls_and_files
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.readers.io import processes
from linkkit.selection import SelectOptions
from linkkit.store.manifest import is_store

_ANYWHERE_BUDGET, _ANYWHERE_DOMAIN_CAP = 50_000, 100


def crawl(
    folder: StrPath,
    seeds: StrPath | Iterable[StrPath] = (),
    options: CrawlOptions | None = None,
    choice: SelectOptions | Callable[[], SelectOptions] | None = None,
    graph_options: GraphOptions | None = None,
    tally: Tally | None = None,
) -> Tally:
    """Select, fetch and ingest until the budget or the time is spent, or nothing is due.

    A seed is a URL or a file of them. `choice`'s `n` and caps count over the whole run. Its `include` and
    `exclude` files are read again when they change; if `choice` is a function, it may name other files later.
    Pass a `tally` to follow the run from another thread.

    Raises `LinkkitError`, having kept what came, if most requests fail.
    """
    with needs_extra("warc", "Crawling"):
        from linkkit.fetch.endings import judge
        from linkkit.fetch.lists import Planner
        from linkkit.fetch.rounds import Crawl

    options, links = options or CrawlOptions(), graph_options or GraphOptions()
    first = choice() if callable(choice) else choice or SelectOptions()
    scope_lists = ScopeLists(choice if callable(choice) else lambda: first)
    chosen = _with_defaults(first, options)
    _check(options, chosen, links)
    # The files are read now, so that a slip in one shows before anything is made.
    chosen = with_files_read(scope_lists.applied_to(chosen))
    urls, files = urls_and_files([seeds] if isinstance(seeds, str | os.PathLike) else seeds)
    place, tally = CrawlFolder(folder, ReadOptions(anchors=options.audit)), tally or Tally()
    if not (urls or files or is_store(place.store)):
        raise UsageError(f"{folder} holds no crawl yet; name a URL to start from, or a file of them")
    no_bars = progress.reporting(lambda *_: nullcontext(lambda _amount: None))
    with ExitStack() as ending, place.claimed(), resources.limits(scratch=place.path, repeats=True), no_bars:
        ending.callback(processes.stop_all)
        has_new_seeds = place.add_seeds(urls, files)
        place.note_scope(not (options.anywhere or chosen.include))
        wait = min(chosen.retry_after, timedelta(seconds=place.seconds_since_last_run()))
        chosen = replace(chosen, retry_after=wait if options.retry_after is None else options.retry_after)
        run = Crawl(place, options, Planner(place.store, options, chosen, links), scope_lists, tally)
        judge(run, run.run(), has_new_seeds)
    return tally


def _with_defaults(choice: SelectOptions, options: CrawlOptions) -> SelectOptions:
    if options.anywhere:
        n, cap = choice.n, choice.domain_cap
        choice = replace(
            choice,
            n=_ANYWHERE_BUDGET if n is None else n,
            domain_cap=_ANYWHERE_DOMAIN_CAP if cap is None else cap,
        )
    return replace(
        choice,
        unfetched=choice.unfetched or not choice.refetches,
        user_agent=USER_AGENT if choice.user_agent == "*" else choice.user_agent,
        require_robots=False,  # the fetcher reads each robots.txt itself, just before it is needed
    )


def _check(options: CrawlOptions, choice: SelectOptions, graph_options: GraphOptions) -> None:
    options.check()
    choice.check()
    if choice.now is not None:
        raise UsageError("a crawl runs at the present time, so it takes no `now`")
    if graph_options.level != "page":
        raise UsageError("a crawl fetches pages, so it takes no `level`")
    if not (choice.user_agent.isascii() and choice.user_agent.isprintable() and choice.user_agent.strip()):
        raise UsageError("`user_agent` must be printable ASCII, such as 'ExampleBot/1.0'")
