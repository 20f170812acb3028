"""What an audit could not check, and why, in words for a reader who has never seen linkkit."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit._runtime.text import counted
from linkkit.audit.site import on_site
from linkkit.crawl.origins import origins_of
from linkkit.graph import Flag, Graph
from linkkit.graph.tables import RobotsOutcome
from linkkit.urls.names import hosts_of
from linkkit.urls.robots import forbidden

BLOCKED = "blocked by robots.txt"
# The rules for this crawler are those for `*`, unless a site has written some for linkkit.
_USER_AGENT = "linkkit"


def why_unfetched(urls: pa.Array, flags: Ints, graph: Graph, otherwise: str) -> pa.Table:
    """`url` and `reason`, for URLs that were not fetched and that have these flags."""
    is_blocked, lacks_rules = flags & Flag.BLOCKED > 0, np.zeros(len(urls), bool)
    origins = origins_of(urls)
    for robots in graph.robots.filter(pc.is_in(graph.robots["origin"], origins)).to_pylist():
        is_there = to_numpy(pc.equal(origins, robots["origin"]))
        is_blocked[is_there] |= forbidden(robots["body"], urls.filter(is_there), _USER_AGENT)
        lacks_rules[is_there] = robots["outcome"] == RobotsOutcome.UNREACHABLE and not robots["body"]
    reasons = {
        "answered without its HTML": flags & Flag.TRIED > 0,
        BLOCKED: is_blocked,
        "on a host whose robots.txt could not be read": lacks_rules,
        "left out by the crawler": flags & Flag.DECLINED > 0,
        "linked only with nofollow": flags & Flag.NOFOLLOW_ONLY > 0,
        "held back as a likely crawler trap": _are_in_traps(urls, graph),
    }
    first = np.select(list(reasons.values()), list(range(len(reasons))), len(reasons))
    return pa.table({"url": urls, "reason": pa.array([*reasons, otherwise]).take(first)})


def _are_in_traps(urls: pa.Array, graph: Graph) -> Bools:
    if not (len(urls) and graph.has_texts):
        return np.zeros(len(urls), bool)
    from linkkit.selection import SelectOptions
    from linkkit.selection.rules import REASONS
    from linkkit.selection.selection import select

    own_hosts = tuple(hosts_of(urls, "url").dictionary.to_pylist())  # a site under test may be on localhost
    reasons = select(graph, SelectOptions(policy="indegree", unfetched=True, allow_hosts=own_hosts)).reasons
    return np.asarray(np.append(reasons == REASONS.index("trap"), False)[graph.nodes.find(urls)])


def url_notes(unfetched: pa.Table, elsewhere: int, sitemap: pa.Array, sites: Sequence[str]) -> Iterator[str]:
    """`elsewhere` counts the untried URLs of other sites, and `sitemap` has the URLs that the user gave."""
    if len(unfetched):
        reasons = Counter(unfetched["reason"].to_pylist()).most_common()
        yield (
            f"The crawl did not fetch {counted(len(unfetched), 'URL')} of the site "
            f"({', '.join(f'{count:,} {reason}' for reason, count in reasons)}). Faults there are missed, "
            "and pages that are linked from there may seem deeper than they are, or orphaned."
        )
    if elsewhere:
        yield f"The crawl did not check {counted(elsewhere, 'URL')} on other sites."
    listed = sitemap.drop_null()
    if len(foreign := listed.filter(~on_site(listed, sites))):
        host = Counter(hosts_of(foreign, "url").to_pylist()).most_common(1)[0][0]
        are_all = len(foreign) == len(listed)
        share = "None of the sitemap's URLs is" if are_all else "Not all the sitemap's URLs are"
        yield f"{share} on the site. Ignored: {counted(len(foreign), 'URL')}, on hosts such as {host}."
