"""linkkit's rules once more, as slow and obvious as they can be, with random crawls to compare them on."""

import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

HOSTS = ["a.example", "www.a.example", "a-b.example", "b.example", "x.b.example", "c.co.uk", "d.co.uk:8080"]
START = 1_700_000_000
HEADER = "source\ttarget\trel\tweight\tfetched_at\tfetch_status\n"


class Row(NamedTuple):
    source: str
    target: str
    nofollow: bool = False
    weight: float = 1.0
    time: int | None = None
    status: int | None = None

    def __str__(self):
        rel = "nofollow" if self.nofollow else ""
        cells = [self.source, self.target, rel, self.weight, self.time, self.status]
        return "\t".join("" if cell is None else str(cell) for cell in cells) + "\n"


def text_of(rows):
    return HEADER + "".join(map(str, rows))


def random_rows(seed, timed=True, pages=4):
    """A small crawl with refetches, redirects, failures, nofollow links and repeats."""
    rng = random.Random(seed)
    urls = [f"http://{host}/{path}" for host in HOSTS for path in range(pages)]
    urls = rng.sample(urls, rng.randint(3, len(urls)))
    rows = []
    for _ in range(rng.randint(1, 8 * pages)):
        source = rng.choice(urls)
        time = START + rng.choice([0, 30, 59, 61, 100, 86400, 2 * 86400]) if timed else None
        status = rng.choice([None, 200, 200, 200, 200, 301, 301, 308, 302, 304, 404, 410, 429, 500])
        count = rng.randint(0, 1) if status in (301, 302, 308) else rng.randint(0, 6)
        for target in rng.choices(urls, k=count) or [""]:
            rows.append(
                Row(source, target, rng.random() < 0.15, rng.choice([1.0, 0.1, 0.7, 3.0]), time, status)
            )
    return rows


def host(name):
    return name.split("/")[2].split(":")[0] if "/" in name else name


def domain(name):
    labels = host(name).split(".")
    return ".".join(labels[-3:] if labels[-2:] == ["co", "uk"] else labels[-2:])


def node_key(name):
    return ".".join(reversed(host(name).split("."))), name


@dataclass
class Model:
    nodes: list
    links: dict
    fetched: set
    gone: set
    nofollow_only: set


def _is_fetch(row):
    return row.status in (None, 200, 404, 410) or (row.status in (301, 302, 308) and row.target)


def _newest_fetches(rows):
    """The links in force, the permanent redirects, and the pages that are gone."""
    by_page = defaultdict(list)
    for row in filter(_is_fetch, rows):
        by_page[row.source].append(row)
    standing = {None: 0, 404: 1, 410: 1, 302: 2, 301: 3, 308: 3, 200: 4}
    links, moves, gone = [], {}, set()
    for page, own in by_page.items():
        newest = max(own, key=lambda row: (row.time or 0, standing[row.status]))
        window = [row for row in own if (row.time or 0) >= (newest.time or 0) - 60 and row.target]
        if newest.status in (404, 410):
            gone.add(page)
        elif newest.status in (301, 308):
            moves[page] = [row for row in window if row.status in (301, 308)]
        else:
            links += [row for row in window if row.status not in (404, 410)]
    return links, moves, gone, set(by_page)


def _fold(moves):
    step = {
        page: min(rows, key=lambda row: (-(row.time or 0), node_key(row.target))).target
        for page, rows in moves.items()
    }

    def on_loop(page):
        at = page
        for _ in step:
            at = step.get(at)
            if at == page:
                return True
        return False

    ends = {}
    for page in step:
        at = page
        while at in step and not on_loop(at):
            at = step[at]
        if at != page:
            ends[page] = at
    return ends


def model(rows, weighted=False, keep_self_links=False, keep_nofollow=False, keep_redirects=False,
          undirected=False, cross_domain_only=False, level="page"):  # fmt: skip
    in_force, moves, gone, fetched = _newest_fetches(rows)
    ends = {} if keep_redirects else _fold(moves)
    in_force += [row for page, own in moves.items() if page not in ends for row in own]
    in_force = [
        row._replace(
            target=ends.get(row.target, row.target),
            nofollow=row.nofollow and not keep_nofollow and row.status not in (301, 302, 308),
        )
        for row in in_force
    ]
    nodes = ({row.source for row in rows} | {row.target for row in in_force} | set(ends.values())) - set(ends)
    followed = {row.target for row in in_force if not row.nofollow}
    nofollow_only = {row.target for row in in_force} - followed - fetched

    group = {"page": str, "host": host, "domain": domain}[level]
    links = defaultdict(float)
    for row in in_force:
        source, target = group(row.source), group(row.target)
        inside = domain(source) == domain(target)
        if not (row.nofollow or (cross_domain_only and inside) or (source == target and not keep_self_links)):
            for pair in {(source, target), (target, source)} if undirected else [(source, target)]:
                links[pair] = links[pair] + row.weight if weighted else 1.0
    return Model(sorted(set(map(group, nodes)), key=node_key), dict(links), fetched, gone, nofollow_only)


def matrix(graph):
    ids = {node: number for number, node in enumerate(graph.nodes)}
    dense = np.zeros((len(ids), len(ids)))
    for (source, target), weight in graph.links.items():
        dense[ids[source], ids[target]] = weight
    return dense


def pagerank(graph, damping=0.85):
    links, count = matrix(graph), len(graph.nodes)
    steps = np.array([row / row.sum() if row.any() else np.full(count, 1 / count) for row in links])
    ranks = np.linalg.solve(np.eye(count) - damping * steps.T, np.full(count, (1 - damping) / count))
    return dict(zip(graph.nodes, ranks, strict=True))


def authority(graph):
    links = matrix(graph)
    if not links.any():
        return dict.fromkeys(graph.nodes, 0.0)
    square = links.T @ links
    for _ in range(20):
        square = square @ square
        square /= square.max()
    limit = square @ links.sum(axis=0)
    return dict(zip(graph.nodes, limit / limit.sum(), strict=True))


def _inlinks(graph, node):
    return [(source, weight) for (source, target), weight in graph.links.items() if target == node]


def indegree(graph):
    return {node: sum(weight for _, weight in _inlinks(graph, node)) for node in graph.nodes}


def td_indegree(graph):
    return {
        node: sum(weight for source, weight in _inlinks(graph, node) if domain(source) != domain(node))
        for node in graph.nodes
    }


def linking_domains(graph):
    return {
        node: len({domain(source) for source, _ in _inlinks(graph, node)} - {domain(node)})
        for node in graph.nodes
    }


SCORES = {
    "pagerank": pagerank, "hits": authority, "indegree": indegree, "td-indegree": td_indegree,
    "linking-domains": linking_domains,
}  # fmt: skip


def breadth_first(graph, seeds):
    depths, queue = dict.fromkeys(seeds, 0), deque(seeds)
    while queue:
        page = queue.popleft()
        for target in graph.nodes:
            if (page, target) in graph.links and target not in depths:
                depths[target] = depths[page] + 1
                queue.append(target)
    return depths


def name_hash(name, seed=0):
    def mix(word):
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    data = name.encode()
    state = mix(mix((seed + 0x9E3779B97F4A7C15) % 2**64) ^ len(data))
    for start in range(0, len(data), 8):
        state = mix(state ^ int.from_bytes(data[start : start + 8].rjust(8, b"\0"), "little"))
    return state


def walk(ordered, budget=None, domain_cap=None, host_cap=None):
    """Each page's fate, in order."""
    hosts, domains, fates = Counter(), Counter(), {}
    for page in ordered:
        if domains.total() == budget:
            fates[page] = "below_cut"
        elif hosts[host(page)] == host_cap:
            fates[page] = "host_cap"
        elif domains[domain(page)] == domain_cap:
            fates[page] = "domain_cap"
        else:
            fates[page] = "selected"
            hosts[host(page)] += 1
            domains[domain(page)] += 1
    return fates
