"""The lists that an audit's checks make."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import to_numpy


@dataclass(frozen=True, repr=False)
class AuditLists:
    """The lists are Arrow tables, worst first.

    A list of pages has most columns of `linkkit pages`, and `content_inlinks`. A list of links has `source`
    and `target`, and has the navigation's links to a URL in one row: see `places.with_navigation_once`.
    """

    home: str
    """The home page, after any redirects."""
    home_status: int | None
    sites: tuple[str, ...]
    crawled_on: date | None
    """The day of the last fetch, if the input has times."""
    pages: pa.Table
    """The site's URLs that are neither errors, redirects nor files. PageRank is a share of the site's."""
    files: pa.Table
    """The images, documents and other files that the site links to."""
    broken: pa.Table
    """Links, with `status`, `anchor`, and `via` if the link reaches `target` by a redirect."""
    broken_resources: pa.Table
    broken_fragments: pa.Table
    soft_404s: pa.Table
    """Links to pages that say "not found", though their status is a success."""
    unanswered: pa.Table
    refused: pa.Table
    """Links to other sites that turned the crawler away."""
    redirects: pa.Table
    """`chain`, `loop`, `inlinks`, `status`, `final_status`, and one page that it is `linked_from`."""
    redirected_links: pa.Table
    """Links, with `anchor` and `final`."""
    orphans: pa.Table
    orphans_are_doubtful: bool
    """The crawl could not read some page that has a path from home, and that page may link to them."""
    dead_ends: pa.Table
    deep: pa.Table
    noindex: pa.Table
    sitemap_faults: pa.Table
    blocked: pa.Table
    """The `url` of each of the site's URLs that robots.txt kept from the crawler."""
    unfetched: pa.Table
    """`url` and `reason`, for all the site's URLs that the crawl did not fetch."""
    sections: list[dict[str, Any]]
    """Where PageRank goes: see `flow.rank_flow`."""
    leaks: dict[str, float | None]
    """The shares of the PageRank that the site's pages pass on; None where the input cannot tell."""
    not_checked: tuple[str, ...]
    """The names of the lists that are empty only because the input could not fill them."""
    notes: tuple[str, ...]
    """What the input could not tell."""

    @property
    def pages_by_depth(self) -> list[int]:
        """How many pages are 0, 1, 2 and so on clicks from the home page."""
        return list(np.bincount(to_numpy(self.pages["depth"].drop_null())).tolist())
