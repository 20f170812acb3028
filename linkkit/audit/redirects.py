"""Where a crawl's redirects lead."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, offsets_from, to_numpy
from linkkit.graph import Flag
from linkkit.graph.tables import table_of
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.steps import chain_ends

# Browsers give up after 20 redirects, so the rest of a longer chain is of no interest.
MOST_STEPS = 30


class RedirectMap:
    """Where each URL of a crawl redirects to, for a crawl in which no redirect was folded."""

    def __init__(self, crawl: PageGraph) -> None:
        table = table_of(crawl.tables, "redirects")
        sources, targets = (crawl.nodes.find(table[name]) for name in ("url", "location"))
        # The table also has redirects from other spellings of pages that themselves answer.
        known = (sources >= 0) & (targets >= 0)
        known[known] = crawl.state.has(Flag.REDIRECT)[sources[known]]
        sources, firsts = np.unique(sources[known], return_index=True)
        self.location = np.full(len(crawl.nodes), -1)
        """Each URL's next step, or -1."""
        self.location[sources] = targets[known][firsts]
        self.end = np.arange(len(crawl.nodes))
        """Where each URL leads in the end. A chain that runs into a loop ends where it meets it."""
        self.end[sources] = chain_ends(sources, self.location[sources])

    def chains(self, starts: Ints) -> tuple[Ints, Ints]:
        """The chains from these URLs, concatenated, and their lengths. A loop ends with its repeated URL."""
        steps = [starts]
        while len(steps) <= MOST_STEPS and (steps[-1] >= 0).any():
            is_over = (steps[-1] < 0) | (np.array(steps) == steps[-1])[:-1].any(axis=0)
            steps.append(np.where(is_over, -1, self.location[steps[-1]]))
        matrix = np.array(steps).T
        return matrix[matrix >= 0], (matrix >= 0).sum(axis=1)

    def starts(self, is_on_site: Bools, is_linked: Bools) -> Ints:
        """The URLs at which the listed chains start.

        They are the site's redirects that a page links to or that no other redirect leads to, and one URL of
        each loop that those do not reach.
        """
        is_redirect = is_on_site & (self.location >= 0)
        is_later_step = np.zeros(len(self.location), bool)
        is_later_step[self.location[is_redirect]] = True
        starts = np.flatnonzero(is_redirect & (is_linked | ~is_later_step))
        unlisted = np.setdiff1d(np.flatnonzero(is_redirect), self.chains(starts)[0])
        on_loops = unlisted[self.end[unlisted] == unlisted]
        steps, lengths = self.chains(on_loops)
        steps = np.where(is_on_site[steps], steps, len(self.location))
        firsts = np.minimum.reduceat(steps, offsets_from(lengths)[:-1]) if len(steps) else steps
        return np.union1d(starts, on_loops[on_loops == firsts])


def flat_chains(chains: pa.Table) -> pa.Table:
    """The list of redirects for formats that have no lists. A chain's URLs are separated by spaces."""
    chain = chains["chain"].combine_chunks()
    offsets = to_numpy(chain.offsets)
    steps = np.diff(offsets) - 1
    lasts = pa.array(offsets[1:] - 1, mask=to_numpy(chains["loop"]) | (steps == 0))
    return pa.table(
        {
            "url": chain.values.take(offsets[:-1]),
            "status": chains["status"],
            "final": chain.values.take(lasts),
            "final_status": chains["final_status"],
            "redirects": steps,
            "loop": chains["loop"],
            "inlinks": chains["inlinks"],
            "chain": pc.binary_join(chain, pa.scalar(" ", pa.large_string())),
            "linked_from": chains["linked_from"],
        }
    )
