"""Reading selections, judgments and clicks, and matching them to each other and to a graph."""

import logging
import os
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.errors import InputError
from linkkit.evaluate import GAINS, JudgeOptions
from linkkit.evaluate.judgments import Relevance, read_judgments
from linkkit.evaluate.measures import Evaluator
from linkkit.evaluate.pages import as_mask, count_outside, number_pages
from linkkit.graph import Graph
from linkkit.options import ReadOptions, SideFile
from linkkit.readers.sidefiles.entries import Entries, read_entries

log = logging.getLogger(__name__)


def read_evidence(
    options: JudgeOptions | None,
    graph: Graph | None,
    reading: ReadOptions | None,
    selections: Sequence[SideFile] = (),
) -> tuple[Evaluator, list[Ints]]:
    """An evaluator, and the distinct pages of each selection in its numbering."""
    options, reading = options or JudgeOptions(), reading or ReadOptions()
    options.check()
    lists = [read_entries(selection, "selection", reading) for selection in selections]
    labels: dict[str, Entries] = {}
    if options.judgments is not None:
        queries, labels["judged"] = read_judgments(options.judgments, options.gains or GAINS, reading)
    if options.clicks is not None:
        clicked = read_entries(options.clicks, "clicks", reading)
        if not clicked.values.any():
            raise InputError(clicked.file, "it holds no clicks; give a page and its clicks on each line")
        clicked.refuse(clicked.values > 2**63, "has more clicks than can be counted; check the column")
        labels["clicked"] = clicked if graph is None else clicked.named(graph.nodes)

    rows, page_count = number_pages([*lists, *labels.values()], graph.nodes if graph else None, reading.nodes)
    chosen, ids = rows[: len(lists)], dict(zip(labels, rows[len(lists) :], strict=True))
    for noun, entries in labels.items():
        _check_overlap(entries, ids[noun], noun, chosen, page_count, graph)
    unmatched = {}
    if graph is not None:
        for entries, pages in zip(lists, chosen, strict=True):
            count_outside(entries, pages, graph.nodes, "pages")
        for noun, entries in labels.items():
            unmatched[f"unmatched_{noun}"] = count_outside(entries, ids[noun], graph.nodes, f"{noun} pages")

    relevance = clicks = None
    if "judged" in ids:
        # In alphabetical order, so that the order of rows does not matter.
        numbers = to_numpy(pc.rank(queries, tiebreaker="dense")).astype(np.int64)
        relevance = Relevance.of(numbers, ids["judged"], labels["judged"].values, options.k)
    if "clicked" in ids:
        order = np.argsort(clicked.values)  # so that a page's rows add up alike in any order
        clicks = np.bincount(ids["clicked"][order], clicked.values[order], page_count).astype(np.float64)
    evaluator = Evaluator(page_count, relevance, clicks, graph, unmatched)
    return evaluator, [np.flatnonzero(as_mask(pages, page_count)) for pages in chosen]


def selection_names(selections: Sequence[SideFile]) -> list[str]:
    """A label for each selection: the name of its file or, for a list in memory, its position."""
    return [
        os.fsencode(selection).decode(errors="backslashreplace")
        if isinstance(selection, str | os.PathLike)
        else f"selection {place}"
        for place, selection in enumerate(selections, 1)
    ]


def _check_overlap(
    entries: Entries, ids: Ints, noun: str, chosen: list[Ints], page_count: int, graph: Graph | None
) -> None:
    """Report a file that matches no page. It would score every selection 0, and is probably misspelled."""
    if graph is not None and (ids < graph.node_count).any():
        return
    is_labelled = as_mask(ids, page_count)
    if any(is_labelled[pages].any() for pages in chosen):
        return
    problem = f"none of its {noun} pages, such as '{entries.names[0].as_py()}', matches a page of"
    if graph is not None:
        example = f", such as '{graph.nodes.names[0].as_py()}'" if graph.node_count else ""
        raise InputError(entries.file, f"{problem} the graph{example}; name pages as the graph does")
    log.warning("%s: %s any selection; check that they name pages alike", entries.file, problem)
