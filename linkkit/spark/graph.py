"""A graph on the cluster. It is read and built when it is first used, so that options are refused sooner."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from linkkit import progress
from linkkit.arrays import Ints, to_numpy
from linkkit.graph import NO_TIME, Nodes
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.select.candidates import has_public_source
from linkkit.spark import redirects
from linkkit.spark.blocks import Block, reverse_links, settle, with_reversed_links
from linkkit.spark.cluster import Cluster
from linkkit.spark.cuts import Cuts
from linkkit.spark.drafts import Draft, route
from linkkit.spark.mail import Inbox, Letter, Mail, report
from linkkit.spark.parcels import Parcels
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, normalise_names
from linkkit.urls.normalise import Verdict

log = logging.getLogger(__name__)


class Census(NamedTuple):
    """Counts over one block, or summed over all."""

    nodes: int
    links: int
    """With repeats."""
    ghosts: int
    aliases: int
    timed: int
    with_public_source: int
    """Blocks that have one."""


@dataclass(frozen=True)
class Built:
    """A graph in blocks."""

    cuts: Cuts
    options: GraphOptions
    blocks: Mail
    """Delivered and kept."""
    census: Census

    def __len__(self) -> int:
        return len(self.cuts)

    def each(self, work: Callable[[Block], Iterable[Letter]]) -> Mail:
        return self.blocks.map(lambda blocks: (letter for block in blocks for letter in work(block)))

    def no_nodes(self) -> Nodes:
        """An empty table of this kind, against which side files and options can be checked."""
        return Nodes(self.cuts.kind, pa.array([], pa.large_string()), self.options.private_suffixes)

    def excerpt(self, texts: pa.Array) -> tuple[Nodes, Ints]:
        """A node table in which these names are found as they would be in the whole, and its global ids."""
        kind, empty = self.cuts.kind, self.no_nodes()
        wanted = pa.concat_arrays([empty.normalise(texts).drop_null(), *_stand_ins(texts, empty)])
        aliases = ends = empty.names
        if self.census.aliases:
            aliases, ends = self._look_up(wanted, lambda block: (block.aliases, block.alias_ends))
        names, ids = self._look_up(
            pa.concat_arrays([wanted, ends]), lambda block: (block.own_nodes().names, block.post.global_ids())
        )
        targets = locate(ends, names, kind)
        nodes = Nodes(
            kind, names, empty.private_suffixes, aliases.filter(targets >= 0), targets[targets >= 0]
        )
        return nodes, to_numpy(ids)

    def _look_up(
        self, wanted: pa.Array, table: Callable[[Block], tuple[pa.Array, Any]]
    ) -> tuple[pa.Array, pa.Array]:
        """Those of the wanted names that a table of the blocks holds, in node order, and their values."""

        def search(block: Block) -> list[Letter]:
            names, values = table(block)
            places = locate(wanted, names, block.kind)
            found = np.unique(places[places >= 0])
            return [report((block.post.block, names.take(found), pa.array(values).take(found)))]

        _, names, values = zip(*sorted(self.each(search).keep().reports(), key=itemgetter(0)), strict=True)
        return pa.concat_arrays(names), pa.concat_arrays(values)


class SparkGraph:
    def __init__(self, cluster: Cluster, read: Callable[[bool], Parcels], options: GraphOptions) -> None:
        """`read` is told whether anchor text is wanted."""
        self.cluster, self.options, self._read = cluster, options, read

    @cached_property
    def built(self) -> Built:
        return self._build(anchors=False)

    @cached_property
    def with_anchors(self) -> Built:
        return self._build(anchors=True)

    def _build(self, anchors: bool) -> Built:
        with progress.task("Reading on Spark"):
            parcels = self._read(anchors)
        samples, suffixes = [label.sample for label in parcels.labels], self.options.private_suffixes
        cuts = Cuts.choose(samples, parcels.kind, suffixes, self.cluster.blocks, self.cluster.cores)
        self.cluster.sort_into(len(cuts))
        with progress.task("Building on Spark"):
            kept = _blocks(parcels, cuts, self.options, anchors).delivered(len(cuts)).keep()
        parcels.mail.discard()
        census = Census(*kept.total())
        log.info(
            "%s nodes in %s blocks, with %s ghosts",
            *(f"{n:,}" for n in (census.nodes, len(cuts), census.ghosts)),
        )
        return Built(cuts, self.options, kept.about("block"), census)


def _blocks(parcels: Parcels, cuts: Cuts, options: GraphOptions, anchors: bool) -> Mail:
    unused = {*(() if options.weighted else ("weight", "repeats")), *(() if anchors else ("anchor",))}
    folds = any(label.has_moves for label in parcels.labels) and not options.keep_redirects
    repeats, count = parcels.repeats, len(cuts)

    def judged(number: int, inbox: Inbox) -> Iterator[Letter]:
        draft = Draft.of(inbox["facts"], cuts.kind)
        return (
            redirects.drafted(number, draft, cuts)
            if folds
            else draft.unfolded().announced(number, cuts, options)
        )

    def settled(number: int, inbox: Inbox) -> Iterator[Letter]:
        return (reverse_links if options.undirected else _counted)(settle(number, inbox, cuts, options))

    routed = parcels.mail.about("facts").map(
        lambda found: route((facts for number, facts in found if number not in repeats), cuts, unused)
    )
    drafts = routed.reduce(count, judged)
    blocks = (redirects.fold(drafts.keep(), cuts, options) if folds else drafts).reduce(count, settled)
    if options.undirected:
        return blocks.reduce(count, lambda _, inbox: _counted(with_reversed_links(inbox, cuts)))
    return blocks


def _counted(block: Block) -> Iterator[Letter]:
    nodes = replace(block.own_nodes(), aliases=block.aliases)
    timed = int(np.count_nonzero(block.state.last_tried != NO_TIME))
    public = block.kind != "name" and has_public_source(nodes, block.state)
    yield Letter(block.post.block, "block", block)
    yield report(
        Census(len(nodes), len(block.links), len(block.names) - len(nodes), len(block.aliases), timed, public)
    )


def _stand_ins(texts: pa.Array, nodes: Nodes) -> list[pa.Array]:
    """In a graph of hosts, a URL stands for its host or its domain."""
    if nodes.kind != "host":
        return []
    urls, verdicts = normalise_names(texts.cast(pa.large_string()), "url")
    hosts = hosts_of(urls.filter(verdicts == Verdict.VALID), "url").dictionary
    return [hosts, domains_of(hosts, nodes.private_suffixes)]
