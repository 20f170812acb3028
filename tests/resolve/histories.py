"""Crawls with every kind of row, the history rules once more in plain Python, and a way to compare them."""

import random
from collections import defaultdict
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pyarrow as pa

from linkkit.graph.state import DAY_MS, NO_TIME, Event
from linkkit.graph.tables import table_of
from linkkit.ingest import run
from linkkit.options import ReadOptions
from linkkit.readers import ROW_SCHEMA, Input, Rows
from linkkit.resolve.crawl_history import read_history
from linkkit.resolve.facts import Crawl
from linkkit.store.snapshot import Snapshot

START = 1_700_000_000_000
_INPUTS = count()


class Visit(NamedTuple):
    """One try of a page, or one mention of it."""

    url: str
    day: float
    status: int | None = 200
    links: tuple = ()
    event: Event = Event.FETCH
    facts: dict | None = None

    @property
    def time(self):
        return START + round(self.day * DAY_MS)

    def rows(self):
        keys = {"source": self.url, "fetched_at": self.time, "status": self.status, "event": int(self.event)}
        facts = dict(self.facts or {})
        keys["is_page"] = facts.pop(
            "is_page", self.event not in (Event.HANDED_OUT, Event.SITEMAP, Event.FEED, Event.UNREACHED)
        )
        first, *rest = ({**keys, "target": target, "line": 1} for target in self.links or [""])
        return [first | facts, *rest]


def listed(url, day):
    return Visit(url, day, None, event=Event.HANDED_OUT)


def ingest(store, visits):
    table = pa.Table.from_pylist([row for visit in visits for row in visit.rows()], ROW_SCHEMA)
    digest = str(next(_INPUTS))
    source = Input("rows", "test", iter([lambda: Rows(table, 1)]), lambda: digest, "url")
    with mock.patch.object(run, "open_inputs", lambda *_: [source]):
        return run.ingest_into(Path(store), ["rows"], [], ReadOptions(), wait=False)


class Stored:
    """A store's history, by URL."""

    def __init__(self, store):
        crawl = Crawl.merge(Snapshot.open(Path(store)).segments(), "url")
        self.history = history = read_history(crawl)
        self.urls = urls = crawl.pages.to_pylist()
        self.links = {
            (urls[crawl.fetches.page[row]], urls[target])
            for batch in crawl.links(history.current)
            for row, target in zip(*batch, strict=True)
        }
        self.state = {
            url: {name: int(getattr(history.state, name)[page]) for name in history.state.specs()}
            for page, url in enumerate(urls)
        }
        self.content = {}
        for row in history.content.to_table().to_pylist():
            facts = {name: value for name, value in row.items() if value is not None}
            facts |= {"canonical": urls[facts["canonical"]]} if "canonical" in facts else {}
            self.content[urls[facts.pop("page")]] = facts
        self.sitemaps = table_of(history.tables, "sitemaps")
        self.robots = {row["origin"]: row for row in table_of(history.tables, "robots").to_pylist()}

    def having(self, flag):
        return {url for url, state in self.state.items() if state["flags"] & flag}

    def results(self):
        """All that a graph can depend on."""
        known = {
            url: state for url, state in self.state.items() if state["flags"] or state["unlinked_at"] > 0
        }
        pages = [url for url, is_page in zip(self.urls, self.history.is_page, strict=True) if is_page]
        return known, pages, self.links, self.content, self.robots, self.sitemaps.to_pylist()


def random_nights(seed, nights=14):
    """A list of visits for each night. Nights are two days apart."""
    rng = random.Random(seed)
    urls = [f"http://{host}.example/{path}" for host in "ab" for path in "1234"]
    untried = [f"http://c.example/{number}" for number in range(12)]
    result = []
    for day in range(0, 2 * nights, 2):
        visits = [Visit(rng.choice(urls), day, None, event=Event.IN_SITEMAP, facts={"modified_at": day % 9})]
        for url in rng.sample([*urls, "http://a.example/robots.txt"], rng.randint(1, 8)):
            visits += [listed(url, day)] * (seed % 3 > 0)
            status = rng.choice([200] * 8 + [304, 304, 301, 302, 400, 403, 404, 429, 503, None])
            if status is not None:
                visits.append(answer := _answer(rng, Visit(url, day + 0.01, status), urls + untried))
                visits += _announcements(rng, answer, urls + untried)
        if rng.random() < 0.3:  # a URL that the crawler was given, and did not request
            url, event = rng.choice(untried), rng.choice([Event.DECLINED, Event.BLOCKED, Event.UNREACHED])
            visits += [listed(url, day), Visit(url, day + 0.01, None, event=event)]
        result.append(visits)
    return result


def _announcements(rng, answer, targets):
    if answer.status != 200 or answer.event not in (Event.FETCH, Event.PARTIAL):
        return []
    events = [Event.IN_SITEMAP, Event.SITEMAP, Event.ANNOUNCED, Event.FEED, Event.IN_FEED]
    return [
        Visit(url, answer.day, None, (), rng.choice(events), {"announcer": answer.url, "modified_at": date})
        for url in rng.sample([*targets, "http://a.example/5", "http://b.example/5"], rng.randint(0, 3))
        for date in [rng.choice([None, 1, 2, 3])]
    ]


def _answer(rng, visit, targets):
    if visit.status in (301, 302):
        return visit._replace(links=(rng.choice(targets),))
    if visit.status == 304:
        return visit._replace(event=rng.choice([Event.FETCH, Event.UNCHANGED]))
    if visit.status != 200:
        return visit
    if visit.url.endswith("robots.txt"):
        return visit._replace(facts={"robots": rng.choice(["", "Disallow: /"]), "is_page": False})
    event = rng.choice([Event.FETCH] * 8 + [Event.UNCHANGED, Event.PARTIAL, Event.ATTEMPT])
    if event in (Event.UNCHANGED, Event.ATTEMPT):
        return visit._replace(event=event)
    facts = {
        "digest": rng.choice([None, 1, 2, 2**63 + 5]),
        "stable_digest": rng.choice([None, None, 7, 8]),
        "canonical": rng.choice([None, *targets[:2]]),
        "noindex": rng.random() < 0.2,
        "sketch": rng.choice([None, rng.randbytes(64)]),
    }
    links = rng.sample(rng.choice([targets[:2], targets]), rng.randint(0, 2))
    return visit._replace(links=tuple(links), event=event, facts=facts if event == Event.FETCH else None)


def expected_states(visits):
    """Some columns of each tried page's state."""
    by_page = defaultdict(list)
    for visit in sorted(visits, key=lambda visit: visit.day):
        if (visit.status or visit.event == Event.HANDED_OUT) and "c.example" not in visit.url:
            by_page[visit.url].append(visit)
    return {url: _tries(own) | _changes(own) for url, own in by_page.items()}


def _tries(visits):
    statuses = list({int(visit.day): visit.status or 0 for visit in visits}.values())  # one try a night

    def in_a_row(counts):
        return next((at for at, status in enumerate(reversed(statuses)) if not counts(status)), len(statuses))

    return {
        "tries": len(statuses),
        "status": statuses[-1],
        "last_tried": visits[-1].time,
        "failures": in_a_row(lambda status: status in (0, 403, 429, 503)),
        "misses": in_a_row(lambda status: status not in (200, 304)),
    }


def _changes(visits):
    def is_whole(visit):
        return visit.event == Event.FETCH and visit.status == 200

    good = [
        visit for visit in visits if is_whole(visit) or visit.status == 304 or visit.event == Event.UNCHANGED
    ]
    state = dict.fromkeys(("intervals", "changes", "changed_ms", "unchanged_ms", "discoveries"), 0)
    changed_at = NO_TIME
    for at, (before, visit) in enumerate(pairwise(good), 1):
        compared = next(filter(is_whole, reversed(good[:at])), None) if is_whole(visit) else None
        changed = compared is not None and _differ(compared, visit)
        state["intervals"] += 1
        state["changes"] += changed
        state["changed_ms" if changed else "unchanged_ms"] += visit.time - before.time
        state["discoveries"] += compared is not None and not set(visit.links) <= set(compared.links)
        changed_at = visit.time if changed else changed_at
    shown = [visit for visit in visits if visit in good or visit.status in (301, 302, 404)]
    turns = [visit.time for before, visit in pairwise(shown) if (before in good) != (visit in good)]
    times = [visit.time for visit in good] or [NO_TIME]
    state["changed_at"] = max(changed_at, times[0], *turns)
    return state | {"first_fetched": times[0], "last_fetched": times[-1]}


def _differ(one, other):
    for name in ("stable_digest", "digest"):
        if one.facts.get(name) and other.facts.get(name):
            return one.facts[name] != other.facts[name]
    return set(one.links) != set(other.links)
