"""Choosing what to crawl next."""

import os
from dataclasses import replace

from linkkit.graph import Graph
from linkkit.options import ReadOptions, SideFile, StrPath
from linkkit.rank import scoring
from linkkit.readers.sidefiles.entries import Entries, Role, read_entries
from linkkit.selection import SelectOptions, selection
from linkkit.selection import frontier as frontiers
from linkkit.selection.frontier import Frontier
from linkkit.selection.result import Selection


def select(
    graph: Graph, options: SelectOptions | None = None, reading: ReadOptions | None = None
) -> Selection:
    """Walk the candidates in the policy's order, under the caps. `reading` applies to side files."""
    options = options or SelectOptions()
    options.check()
    chosen = selection.select(graph, with_files_read(options, reading))
    if not len(chosen):
        selection.warn_empty(chosen.reason_counts())
    return chosen


def frontier(
    graph: Graph, options: SelectOptions | None = None, reading: ReadOptions | None = None
) -> Frontier:
    """How much a crawl has left to fetch under these options, and what is being held back."""
    return frontiers.frontier(graph, with_files_read(options or SelectOptions(), reading))


def as_crawled(path: StrPath, choice: SelectOptions, graph: Graph) -> SelectOptions:
    """If the path is a crawl's folder, these options with the scope and the user agent that `crawl` adds."""
    if not os.path.isdir(os.path.join(path, ".crawl")):  # so that a plain store does not load the crawler
        return choice
    from linkkit.fetch.folder import CrawlFolder

    return CrawlFolder(path).as_last_run(choice, graph)


def with_files_read(options: SelectOptions, reading: ReadOptions | None = None) -> SelectOptions:
    """The same options with each side file read, so that they can serve many selections."""

    def read(side_file: SideFile | None, role: Role) -> Entries | None:
        return None if side_file is None else read_entries(side_file, role, reading)

    model = options.model
    if model is not None and not callable(model):
        from linkkit.evaluate.learn.model import SavedPolicy

        model = SavedPolicy.load(model, options.features, reading or ReadOptions())
    return replace(
        options,
        scoring=scoring.with_files_read(options.scoring, reading),
        scores=read(options.scores, "scores"),
        clicks=read(options.clicks, "clicks"),
        caps=read(options.caps, "caps"),
        include=tuple(read_entries(side_file, "include", reading) for side_file in options.include),
        exclude=tuple(read_entries(side_file, "exclude", reading) for side_file in options.exclude),
        model=model,
    )
