"""What fetch lists should do with each node. The kinds with no balance share their domain's probes."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit._runtime.groups import best_rows, first_rows, greatest_in_groups, group_ids
from linkkit.crawl.learner.balances import UNLIMITED, Balances, balances
from linkkit.crawl.learner.evidence import Evidence, pieces_of, unlinked_urls
from linkkit.crawl.learner.outcomes import Judgment, Outcome, judge
from linkkit.crawl.learner.patterns import join
from linkkit.graph import NO_TIME, Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.graph.state import DAY_MS
from linkkit.graph.tables import tables_from_arrays, tables_to_arrays
from linkkit.urls.places import NAVIGATION

FETCHES_A_PROBE = 500
"""A domain gets one probe at a time, and one more for each so many of its fetches."""
PROBE_WAITS_MS = (DAY_MS // 2, 30 * DAY_MS)
"""Between these bounds, probes wait for as long as their domain has brought nothing."""

_TEXT = pa.large_string()
KINDS = pa.schema(
    {"pattern": _TEXT, "place": _TEXT, "label": _TEXT, "variants": pa.bool_(), "on_trial": pa.bool_()}
    | dict.fromkeys(("fetches", "recent", "useful", "wasted", "balance"), pa.int64())
)
LIMITS = pa.schema({"name": _TEXT, "limit": pa.int64(), "due": pa.int64()})


@dataclass(frozen=True)
class Forecast:
    """The arrays have an entry for each node, and then for each of `unlinked`.

    An id past the end of its table stands for none.
    """

    priority: Array
    """Lower comes first. Tried nodes, and those of which nothing is known, have 0."""
    groups: Ints
    """The row of `group_limits` that limits it."""
    kind_ids: Ints
    """The row of `kinds` that gives the reason."""
    group_limits: pa.Table
    kinds: pa.Table
    unlinked: pa.Array

    def limits(self, now_ms: int) -> Ints:
        """How many URLs of each group a list may hold now. The last entry is for the nodes in no group."""
        limits, due = (to_numpy(self.group_limits[name]) for name in ("limit", "due"))
        return np.append(np.where(due <= now_ms, limits, 0), UNLIMITED)

    def describe(self, kind_id: int) -> str:
        """Why the URLs of a kind are limited, as a clause in plain words."""
        (kind,) = self.kinds.slice(kind_id, 1).to_pylist()
        fate = f"get {kind['balance']} a list for now" if kind["balance"] > 0 else "get only probes"
        record = f"{kind['useful']} of the last {kind['recent']} brought anything"
        if not kind["recent"]:
            record = "none has been fetched yet" if kind["balance"] else "links like them brought nothing"
        return f"{describe_links(kind)} {fate}: {record}"


def describe_links(kind: dict[str, Any]) -> str:
    """A row of `KINDS` in a site owner's terms."""
    landmark, _, elements = kind["place"].rpartition(": ")
    named = re.findall(r"\S*[#.]\S*", elements) or [elements]
    parts = [
        "links",
        kind["label"] and f"labelled {kind['label']!r}",
        elements and f"at {named[-1]}",
        "in the page's navigation" if landmark in NAVIGATION else "",
        f"to {kind['pattern']}",
        kind["variants"] and "that name a page already held",
    ]
    return " ".join(filter(None, parts))


def forecast(graph: Graph) -> Forecast:
    """It depends on no option and no clock, and each domain's part depends on that domain alone."""
    is_known = graph.nodes.kind == "url" and graph.has_texts
    arrays = graph.cache.get("forecast", lambda: _learn(graph)) if is_known else {}
    tables, zeros = tables_from_arrays(arrays), np.broadcast_to(np.uint8(0), graph.node_count)
    return Forecast(
        arrays.get("priority", zeros),
        arrays.get("groups", zeros),
        arrays.get("kind_ids", zeros),
        tables.get("limits", LIMITS.empty_table()),
        tables.get("kinds", KINDS.empty_table()),
        unlinked_urls(graph) if arrays else graph.nodes.names[:0],
    )


class _Piece(NamedTuple):
    """The forecast for some domains. Its ids are -1 for none."""

    entries: Ints
    priority: Array
    groups: Ints
    kind_ids: Ints
    limits: pa.Table
    kinds: pa.Table


def _learn(graph: Graph) -> Arrays:
    pieces = list(resources.imap(_learn_piece, pieces_of(graph), ahead=1))
    count = graph.node_count + len(unlinked_urls(graph))
    arrays, tables = {"priority": np.zeros(count, np.uint8)}, {}
    for piece in pieces:
        arrays["priority"][piece.entries] = piece.priority
    for ids_name, name in (("groups", "limits"), ("kind_ids", "kinds")) if pieces else ():
        tables[name], offset = pa.concat_tables([getattr(piece, name) for piece in pieces]), 0
        arrays[ids_name] = np.full(count, len(tables[name]), np.int32)
        for piece in pieces:
            ids = getattr(piece, ids_name)
            arrays[ids_name][piece.entries[ids >= 0]] = ids[ids >= 0] + offset
            offset += len(getattr(piece, name))
    return arrays | tables_to_arrays(tables)


def _learn_piece(evidence: Evidence) -> _Piece:
    judgment, urls = judge(evidence), evidence.sightings.urls
    found = balances(evidence, judgment)
    # Each waiting URL goes by the most promising of the ways in which it is linked.
    waiting = slice(len(evidence.fetches), None)
    is_subject = ~evidence.have(Flag.SEED | Flag.IN_SITEMAP)[waiting]
    rows = best_rows(urls, found.priorities, len(evidence))[waiting][is_subject]
    is_limited, kind_ids = found.limits[rows] < UNLIMITED, np.full(len(rows), -1)
    limited = rows[is_limited]
    kind_ids[is_limited] = group_ids(found.records.ids[limited], found.limits[limited])
    examples = limited[first_rows(kind_ids[is_limited])]
    kinds = _kinds(evidence, judgment, found, examples)
    groups, limits = _limits(evidence, judgment, kinds, evidence.domains[urls[examples]])
    groups, kinds = np.append(groups, -1)[kind_ids], kinds.select(KINDS.names).cast(KINDS)
    return _Piece(evidence.waiting[is_subject], found.priorities[rows], groups, kind_ids, limits, kinds)


def _kinds(evidence: Evidence, judgment: Judgment, found: Balances, examples: Ints) -> pa.Table:
    """The columns of `KINDS` and some more, from a sighting of each kind."""
    urls, places, labels = evidence.sightings
    urls, places, labels = urls[examples], places.take(examples), labels.take(examples).dictionary_decode()
    sites = join("*://*", evidence.domain_names.take(evidence.domains[urls]))
    wildcards = evidence.patterns.wildcards.take(urls).dictionary_decode()
    wildcards = pc.if_else(
        pc.equal(labels, ""), wildcards, pc.replace_substring_regex(wildcards, r"\?.*", "?*")
    )
    columns = {
        "site": join(sites, "/*"),
        "pattern": join(sites, wildcards),
        "place": places.dictionary_decode(),
        "label": labels,
        "variants": judgment.is_variant[urls],
        "on_trial": found.is_on_trial[examples],
        "balance": found.limits[examples],
    }
    return pa.table(columns | found.records.take(examples)._asdict())


def _limits(evidence: Evidence, judgment: Judgment, kinds: pa.Table, domains: Ints) -> tuple[Ints, pa.Table]:
    """The group of each kind, and the table of `LIMITS`."""
    limits, last = to_numpy(kinds["balance"]), to_numpy(kinds["last"])
    fetched_on, is_useful = evidence.domains[: len(evidence.fetches)], judgment.outcomes >= Outcome.LEAD
    is_held, probes = limits == 0, 1 + np.bincount(fetched_on) // FETCHES_A_PROBE
    probed = greatest_in_groups(domains[is_held], last[is_held], len(probes), NO_TIME)
    gained = greatest_in_groups(fetched_on[is_useful], evidence.times[is_useful], len(probes), NO_TIME)
    due = probed + np.clip(probed - gained, *PROBE_WAITS_MS)
    columns = [
        pc.if_else(is_held, kinds["site"], kinds["pattern"]),
        np.where(is_held, probes[domains], limits),
        np.where(is_held, due[domains], NO_TIME),
    ]
    groups = group_ids(domains, np.where(is_held, -1, np.arange(len(kinds))))
    return groups, pa.table(columns, schema=LIMITS).take(first_rows(groups))
