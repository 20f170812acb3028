"""Names for a graph that came with only numbers, as the public BVGraphs do."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Ints
from linkkit.errors import InputError, UsageError
from linkkit.graph import Groups, Links, Nodes
from linkkit.ingest.kinds import detect_kind
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import expand_paths
from linkkit.readers.fields.cells import whole_numbers
from linkkit.readers.sidefiles.vertices import Vertices
from linkkit.resolve.crawl import LinkBlock, PageGraph
from linkkit.urls.names import normalise_names, sort_distinct
from linkkit.urls.normalise import PROBLEMS, Verdict


def names_for(numbered: Nodes, options: ReadOptions) -> tuple[NodeKind, Groups]:
    """Each node's name in `options.vertices`. Nodes whose names normalise alike become one."""
    ids, file = whole_numbers(numbered.names), options.vertices[0]
    if (ids < 0).any():
        raise UsageError("`vertices` names numbered nodes, and this graph's have names already")
    vertices = Vertices(expand_paths(options.vertices), options)
    texts = vertices.names_of(ids)
    kind = options.nodes or vertices.kind or detect_kind(texts, texts, file)
    names, verdicts = normalise_names(texts, kind)
    if verdicts.any():
        node = int(np.argmax(verdicts != Verdict.VALID))
        raise InputError(file, f"the name of node {ids[node]} {PROBLEMS[Verdict(verdicts[node])]}")
    return kind, Groups(*sort_distinct(names, kind))


def renamed(pages: PageGraph, kind: NodeKind, names: Groups) -> PageGraph:
    nodes = replace(pages.nodes, kind=kind, names=names.names)
    blocks: list[LinkBlock] = [partial(_renumbered, block, names.ids) for block in pages.blocks]
    return PageGraph(nodes, pages.state.merged(names.ids, len(names)), blocks)


def _renumbered(block: LinkBlock, new_ids: Ints) -> tuple[Links, pa.Array | None]:
    links, anchors = block()
    return links._replace(rows=new_ids[links.rows], columns=new_ids[links.columns]), anchors
