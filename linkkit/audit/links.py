"""The links that a site's pages hold, followed through redirects: broken links and redirect chains."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, offsets_from, run_starts, to_numpy
from linkkit.audit.site import NO_ANSWER, are_errors
from linkkit.graph import Flag
from linkkit.graph.state import NO_STATUS
from linkkit.graph.tables import SCHEMAS
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.redirects import chain_ends
from linkkit.structure.anchors import tidy_anchors

# Browsers give up after 20 redirects, so the rest of a longer chain is of no interest.
MOST_STEPS = 30
_BYTES_PER_LINK = 64


class RedirectMap:
    """Where each URL of a crawl redirects to, for a crawl in which no redirect was folded."""

    def __init__(self, crawl: PageGraph) -> None:
        table = crawl.tables.get("redirects", SCHEMAS["redirects"].empty_table())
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

    def lead_to_loops(self, urls: Ints) -> Bools:
        return np.asarray(self.location[self.end[urls]] >= 0)

    def chains(self, starts: Ints) -> tuple[Ints, Ints]:
        """The chains from these URLs, concatenated, and their lengths. A loop ends with its repeated URL."""
        steps = [starts]
        while len(steps) <= MOST_STEPS and (steps[-1] >= 0).any():
            is_over = (steps[-1] < 0) | (np.array(steps) == steps[-1])[:-1].any(axis=0)
            steps.append(np.where(is_over, -1, self.location[steps[-1]]))
        matrix = np.array(steps).T
        return matrix[matrix >= 0], (matrix >= 0).sum(axis=1)


class SiteLinks:
    """Every link on the site's pages, nofollow ones too, to the URL that it names."""

    def __init__(self, crawl: PageGraph, redirects: RedirectMap, is_on_site: Bools) -> None:
        self._names, self._status = crawl.nodes.names, crawl.state.status
        self._redirects, self._is_on_site = redirects, is_on_site
        is_page = is_on_site & (redirects.location < 0)
        # Only links to these can be in a finding, so the anchors of the rest are never copied.
        is_suspect = (redirects.location >= 0) | are_errors(self._status) | (self._status == NO_ANSWER)
        self.is_linked = np.zeros(len(self._names), bool)
        self.has_anchors = False
        parts = [pa.schema({"source": pa.int32(), "target": pa.int32(), "anchor": pa.string()}).empty_table()]
        for links, anchors in resources.imap(lambda read: read(), crawl.blocks):
            self.is_linked[links.columns[is_page[links.rows]]] = True
            self.has_anchors |= anchors is not None
            keep = is_page[links.rows] & is_suspect[links.columns]
            texts = pa.nulls(keep.sum()) if anchors is None else tidy_anchors(anchors.filter(keep))
            parts.append(pa.table([links.rows[keep], links.columns[keep], texts], schema=parts[0].schema))
            count = sum(map(len, parts))
            resources.require_memory(_BYTES_PER_LINK * count, f"{count:,} broken or redirected links")
        columns = parts[0].column_names
        distinct = pa.concat_tables(parts).group_by(columns, use_threads=False).aggregate([])
        self._links = distinct.sort_by([(name, "ascending") for name in ("target", "source", "anchor")])
        self._sources, self._targets = to_numpy(self._links["source"]), to_numpy(self._links["target"])

    def ending_in(self, is_wanted: Bools) -> pa.Table:
        """The links that lead to these URLs: `source`, `target`, `status`, `anchor` and `via`.

        `via` is the URL that the link names, if that redirects to `target`. Targets on the site come first,
        and of those the most linked.
        """
        ends = self._redirects.end[self._targets]
        rows = np.flatnonzero(is_wanted[ends])
        counts = np.bincount(ends[rows], minlength=len(self._names))
        rows = rows[np.lexsort((ends[rows], -counts[ends[rows]], ~self._is_on_site[ends[rows]]))]
        ends, named = ends[rows], self._targets[rows]
        return pa.table(
            {
                "source": self._names.take(self._sources[rows]),
                "target": self._names.take(ends),
                "status": self._status[ends],
                "anchor": self._links["anchor"].take(rows),
                "via": self._names.take(pa.array(named, mask=named == ends)),
            }
        )

    def redirected(self) -> pa.Table:
        """The links to URLs of the site that redirect: `source`, `target`, `anchor` and `final`."""
        rows = np.flatnonzero((self._is_on_site & (self._redirects.location >= 0))[self._targets])
        targets = self._targets[rows]
        ends = pa.array(self._redirects.end[targets], mask=self._redirects.lead_to_loops(targets))
        return pa.table(
            {
                "source": self._names.take(self._sources[rows]),
                "target": self._names.take(targets),
                "anchor": self._links["anchor"].take(rows),
                "final": self._names.take(ends),
            }
        )

    def redirect_chains(self) -> pa.Table:
        """`chain`, `loop`, `inlinks`, and the first and last status. Loops come first, then long chains."""
        is_new_pair = run_starts(self._targets, self._sources)
        inlinks = np.bincount(self._targets[is_new_pair], minlength=len(self._names))
        starts = self._chain_starts()
        steps, lengths = self._redirects.chains(starts)
        loops = self._redirects.lead_to_loops(starts)
        final = self._status[self._redirects.end[starts]]
        table = pa.table(
            {
                "chain": pa.LargeListArray.from_arrays(offsets_from(lengths), self._names.take(steps)),
                "loop": loops,
                "inlinks": inlinks[starts],
                "status": self._status[starts],
                "final_status": pa.array(final, mask=loops | (final == NO_STATUS)),
            }
        )
        return table.take(np.lexsort((-inlinks[starts], -lengths, ~loops)))

    def _chain_starts(self) -> Ints:
        """The redirects that a page links to or that no other leads to, and one URL of each other loop."""
        location = self._redirects.location
        is_redirect = self._is_on_site & (location >= 0)
        is_later_step = np.zeros(len(location), bool)
        is_later_step[location[is_redirect]] = True
        starts = np.flatnonzero(is_redirect & (self.is_linked | ~is_later_step))
        unlisted = np.setdiff1d(np.flatnonzero(is_redirect), self._redirects.chains(starts)[0])
        on_loops = unlisted[self._redirects.end[unlisted] == unlisted]
        steps, lengths = self._redirects.chains(on_loops)
        steps = np.where(self._is_on_site[steps], steps, len(location))
        firsts = np.minimum.reduceat(steps, offsets_from(lengths)[:-1]) if len(steps) else steps
        return np.union1d(starts, on_loops[on_loops == firsts])


def flat_chains(chains: pa.Table) -> pa.Table:
    """`redirect_chains` for formats that have no lists. A chain's URLs are separated by spaces."""
    chain = chains["chain"].combine_chunks()
    offsets = to_numpy(chain.offsets)
    return pa.table(
        {
            "url": chain.values.take(offsets[:-1]),
            "status": chains["status"],
            "final": chain.values.take(pa.array(offsets[1:] - 1, mask=to_numpy(chains["loop"]))),
            "final_status": chains["final_status"],
            "redirects": np.diff(offsets) - 1,
            "loop": chains["loop"],
            "inlinks": chains["inlinks"],
            "chain": pc.binary_join(chain, pa.scalar(" ", pa.large_string())),
        }
    )
