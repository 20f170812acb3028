"""Which block applies the fetch rules to each page, and sending the facts there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from linkkit._runtime.arrays import Ints
from linkkit._runtime.groups import rows_by_group
from linkkit.graph.fetches import Fetches
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import NO_LINKS, Facts
from linkkit.resolve.seal import in_segment_sizes, seal
from linkkit.spark.load.batches import link_offsets, take_fetches
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Message
from linkkit.urls.spelling import Spelling

LINK_KINDS = ("place", "label")
"""These columns of links are needed until each block has made its table of the kinds of link."""
NO_FACTS = Facts(pa.array([], pa.string()), Fetches.blank(0), NO_LINKS)


@dataclass(frozen=True)
class Router:
    """Gives each page an owner, so that the pages which a rule compares are in one block.

    The rules on outages, canonicals and texts compare the pages of a domain. In a plain list of links, only
    the spellings of one URL are compared, so a large domain can be shared among blocks.
    """

    partitioner: Partitioner
    options: GraphOptions
    by_domain: bool

    def __len__(self) -> int:
        return len(self.partitioner)

    @property
    def kind(self) -> NodeKind:
        return self.partitioner.kind

    @property
    def merges_duplicates(self) -> bool:
        return self.kind == "url" and not self.options.keep_duplicates

    def owners(self, names: pa.Array) -> Ints:
        """The block of each of these names, which must be in node order."""
        if self.by_domain:
            return self.partitioner.blocks_by_domain(names, self.kind)
        owners = self.partitioner.blocks_of_sorted(names)
        if self.merges_duplicates:
            places, cleaned, _ = Spelling(self.options.strip_params).fixed_changes(names)
            owners[places] = self.partitioner.blocks_of(cleaned)
        return owners


def route(batches: Iterable[Facts], router: Router, columns: list[str]) -> Iterator[Message]:
    """Send each fetch to the owner of its page, with its links and these optional columns of theirs."""
    used = {"fetch", "target", "nofollow", *LINK_KINDS, *columns}
    for group in in_segment_sizes(batches):
        lean = [
            replace(part, links=part.links.drop_columns([*{*part.links.column_names} - used]))
            for part in group
        ]
        sealed = lean[0] if len(lean) == 1 else seal(lean, router.kind)
        owners, offsets = router.owners(sealed.pages), link_offsets(sealed)
        for block, rows in rows_by_group(owners[sealed.fetches.page]).items():
            yield Message(block, "facts", take_fetches(sealed, offsets, rows))
        if router.merges_duplicates and len(router) > 1:
            # Only its owner can respell a URL, so the owner must know of it even if it was never fetched.
            for block, pages in rows_by_group(owners).items():
                yield Message(block, "facts", replace(NO_FACTS, pages=sealed.pages.take(pages)))
