"""The links that a site's pages hold, followed through redirects: broken links and redirect chains."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, offsets_from, run_starts, to_numpy
from linkkit.audit.places import LinkPlaces, with_navigation_once
from linkkit.audit.redirects import RedirectMap
from linkkit.crawl.answers import is_redirect, is_success
from linkkit.graph import Flag
from linkkit.graph.state import NO_STATUS
from linkkit.resolve.crawl import PageGraph
from linkkit.structure.anchors import tidy_anchors

_BYTES_PER_LINK = 64
_SCHEMA = pa.schema({"source": pa.int32(), "target": pa.int32(), "anchor": pa.string()})


class SiteLinks:
    """Every link on the site's pages, nofollow ones too, to the URL that it names.

    A page that links to one URL several times has one link, with the first of its anchors by the alphabet.
    """

    def __init__(
        self, crawl: PageGraph, redirects: RedirectMap, places: LinkPlaces, is_on_site: Bools
    ) -> None:
        self._names, self._redirects, self._is_on_site = crawl.nodes.names, redirects, is_on_site
        self._status = crawl.state.status
        is_page = is_on_site & (redirects.location < 0)
        # Only links to these can be in a finding, so the anchors of the rest are never copied.
        is_suspect = (redirects.location >= 0) | ~is_success(self._status) | crawl.state.has(Flag.SOFT_404)
        self.is_linked = np.zeros(len(self._names), bool)
        self.has_anchors = False
        parts = [_SCHEMA.empty_table()]
        for links, anchors in resources.imap(lambda read: read(), crawl.blocks):
            self.is_linked[links.columns[is_page[links.rows]]] = True
            self.has_anchors |= anchors is not None
            keep = is_page[links.rows] & is_suspect[links.columns]
            texts = pa.nulls(keep.sum()) if anchors is None else tidy_anchors(anchors.filter(keep))
            parts.append(pa.table([links.rows[keep], links.columns[keep], texts], schema=_SCHEMA))
            count = sum(map(len, parts))
            resources.require_memory(_BYTES_PER_LINK * count, f"{count:,} broken or redirected links")
        found = pa.concat_tables(parts)
        found = found.append_column("is_blank", pc.equal(found["anchor"], ""))
        found = found.sort_by([(name, "ascending") for name in ("target", "source", "is_blank", "anchor")])
        found = found.filter(run_starts(to_numpy(found["target"]), to_numpy(found["source"])))
        self._sources, self._targets = to_numpy(found["source"]), to_numpy(found["target"])
        self._anchors = found["anchor"]
        self._in_navigation = places.in_navigation(self._sources, self._targets)

    def ending_in(self, is_wanted: Bools) -> pa.Table:
        """The links that lead to these URLs. Targets on the site come first, and of those the most linked."""
        ends = self._redirects.end[self._targets]
        rows = np.flatnonzero(is_wanted[ends])
        counts = np.bincount(ends[rows], minlength=len(self._names))
        rows = rows[np.lexsort((ends[rows], -counts[ends[rows]], ~self._is_on_site[ends[rows]]))]
        ends, named = ends[rows], self._targets[rows]
        columns = {
            "source": self._names.take(self._sources[rows]),
            "target": self._names.take(ends),
            "status": self._status[ends],
            "anchor": self._anchors.take(rows),
            "via": self._names.take(pa.array(named, mask=named == ends)),
        }
        return with_navigation_once(pa.table(columns), named, self._in_navigation[rows])

    def redirected(self) -> pa.Table:
        """The links to URLs of the site that redirect."""
        rows = np.flatnonzero((self._is_on_site & is_redirect(self._status))[self._targets])
        targets = self._targets[rows]
        ends = self._redirects.end[targets]
        columns = {
            "source": self._names.take(self._sources[rows]),
            "target": self._names.take(targets),
            "anchor": self._anchors.take(rows),
            "final": self._names.take(pa.array(ends, mask=is_redirect(self._status[ends]))),
        }
        return with_navigation_once(pa.table(columns), targets, self._in_navigation[rows])

    def redirect_chains(self) -> pa.Table:
        """Loops come first, then long chains. A redirect that names no destination is a chain of one URL."""
        lead_nowhere = self._is_on_site & is_redirect(self._status) & (self._redirects.location < 0)
        starts = self._redirects.starts(self._is_on_site, self.is_linked)
        starts = np.union1d(starts, np.flatnonzero(lead_nowhere))
        steps, lengths = self._redirects.chains(starts)
        ends = self._redirects.end[starts]
        loops, final = self._redirects.location[ends] >= 0, self._status[ends]
        first_link = np.searchsorted(self._targets, starts)
        inlinks = np.searchsorted(self._targets, starts, "right") - first_link
        first_source = pa.array(self._sources).take(pa.array(first_link, mask=inlinks == 0))
        columns = {
            "chain": pa.LargeListArray.from_arrays(offsets_from(lengths), self._names.take(steps)),
            "loop": loops,
            "inlinks": inlinks,
            "status": self._status[starts],
            "final_status": pa.array(final, mask=is_redirect(final) | (final == NO_STATUS)),
            "linked_from": self._names.take(first_source),
        }
        return pa.table(columns).take(np.lexsort((-inlinks, -lengths, ~loops)))
