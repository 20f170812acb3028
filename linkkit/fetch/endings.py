"""What a person should be told at the end of a run."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from linkkit._runtime.text import counted
from linkkit.crawl.answers import Answer, meaning
from linkkit.errors import LinkkitError
from linkkit.fetch.fetcher import Fetcher
from linkkit.fetch.lists import host_of
from linkkit.fetch.rounds import NOTHING_DUE, OFFLINE, Crawl
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.explain import explain
from linkkit.selection.selection import select

log = logging.getLogger(__name__)

_SHOWN_SEEDS = 5


def judge(run: Crawl, fetcher: Fetcher, has_new_seeds: bool) -> None:
    """Warn of seeds that led nowhere and of sites that were given up, and raise if the run went badly."""
    tally, graphs, place = run.tally, run.planner.graphs, run.folder.path
    if not run.options.audit:  # other sites may well challenge its checks
        # The fetcher goes by the status, and a challenge may come with a 200.
        challenges = sum(graphs.failing.isdisjoint([url, host_of(url)]) for url in graphs.challenged)
        fetcher.failures["a bot challenge"] = challenges
        tally.failed = max(tally.failed, challenges)
    if tally.ending == OFFLINE or 2 * tally.failed > tally.requests:
        cause = fetcher.failures.most_common(1)[0][0]
        start = f"{place}: {OFFLINE}, so the run has ended" if tally.ending == OFFLINE else place
        raise LinkkitError(
            f"{start}: {tally.failed:,} of {counted(tally.requests, 'request')} failed (mostly, {cause}); "
            "what came is kept, and the rest will be retried"
        )
    graph, urls = graphs.newest, run.planner.seeds
    if graph is None:
        return
    own = {host_of(url) for url in urls.to_pylist()}
    problems = []
    for host in fetcher.hosts.values():
        if host.closed and not host.is_out_of_time:
            log.info("left %s for now: %s", host.name, host.closed)
            if host.name in own and host.name not in graphs.failing:
                problems.append(f"left {host.name} for now: {host.closed}")
    # A seed that leads nowhere is mentioned when it is given, and afterwards only if nothing else does.
    is_stuck = graph.state.has(Flag.FETCHED).sum() <= len(urls)
    if tally.ending == NOTHING_DUE and (has_new_seeds or is_stuck):
        problems += _dead_ends(graph, urls, run.planner.choice)
    for problem in problems[:_SHOWN_SEEDS]:
        log.warning("%s", problem)
    if len(problems) > _SHOWN_SEEDS:
        log.warning(
            "%s more seeds led nowhere; 'linkkit explain' says why", f"{len(problems) - _SHOWN_SEEDS:,}"
        )


def _dead_ends(graph: Graph, urls: pa.Array, choice: SelectOptions) -> Iterator[str]:
    state, hosts = graph.state, graph.nodes.hosts.ids
    ids = np.unique(graph.nodes.find(urls))
    ids = ids[ids >= 0]
    fetched = np.bincount(hosts, state.has(Flag.FETCHED) & ~state.has(Flag.GONE))
    nofollow = np.bincount(hosts, state.has(Flag.NOFOLLOW_ONLY))
    untried = []
    for node, url in zip(ids.tolist(), graph.nodes.names.take(ids).to_pylist(), strict=True):
        status, is_alone = int(state.status[node]), fetched[hosts[node]] == 1
        if not state.flags[node] & Flag.TRIED:
            untried.append(url)
        elif state.flags[node] & Flag.LOOP:
            yield f"the seed {url} redirects in a loop"
        elif state.flags[node] & Flag.CHALLENGED:
            yield f"the seed {url} answered with a bot challenge; linkkit runs no scripts"
        elif not meaning(status) & (Answer.PAGE | Answer.REDIRECT):
            yield f"the seed {url} {f'answered {status}' if status else 'gave no answer'}"
        elif is_alone and nofollow[hosts[node]]:
            yield f"the links of the seed {url} are all nofollow; `keep_nofollow` follows them"
        elif is_alone and not graph.out_degrees[node]:
            yield f"the seed {url} has no links to follow; linkkit runs no scripts"
    if untried:
        for answer in explain(select(graph, choice), untried):
            if not answer.selected:
                yield f"the seed {answer.url} was not fetched: {answer.why}"
