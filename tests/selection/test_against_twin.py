import random

import numpy as np
import pytest

from linkkit import api
from linkkit.selection.rules import REASONS
from tests import twin
from tests.graphs import write

POLICIES = [
    "pagerank",
    "hits",
    "indegree",
    "td-indegree",
    "linking-domains",
    "hybrid",
    "random",
    "scores",
    "bfs",
]


def slow_order(model, graph, options):
    if options.policy == "bfs":
        return list(twin.breadth_first(model, options.scoring.seeds))

    def iterated(name):
        # The solvers have their own twins. Their values are used here, lest rounding tell the two apart.
        return dict(zip(model.nodes, api.score(graph, name).values.astype(np.float32), strict=True))

    pagerank, td_indegree = iterated("pagerank"), twin.td_indegree(model)
    sort_key = {
        "pagerank": lambda: pagerank,
        "hits": lambda: iterated("hits"),
        "hybrid": lambda: {
            page: (td_indegree[page] >= options.td_min, pagerank[page]) for page in model.nodes
        },
        "random": lambda: dict.fromkeys(model.nodes, 0),
        "scores": lambda: {page: options.scores.get(page, -np.inf) for page in model.nodes},
    }.get(options.policy, lambda: twin.SCORES[options.policy](model))()
    by_pagerank = options.tie_break == "pagerank" and options.policy != "random"

    def key(page):
        return sort_key[page], pagerank[page] if by_pagerank else 0, twin.name_hash(page, options.random_seed)

    return sorted(model.nodes, key=key, reverse=True)


@pytest.mark.parametrize("seed", range(270))
def test_selections_and_their_reasons_match_a_plain_walk(tmp_path, seed):
    rng, rows, policy = random.Random(seed), twin.random_rows(seed, pages=8), POLICIES[seed % len(POLICIES)]
    model, graph = twin.model(rows), api.load(write(tmp_path / "rows.tsv", twin.text_of(rows)))
    some = rng.sample(model.nodes, rng.randint(1, len(model.nodes)))
    options = api.SelectOptions(
        policy=policy,
        n=rng.choice([None, 0, 1, 3, 8, 100]),
        domain_cap=rng.choice([None, 0, 1, 2, 3, 5]),
        host_cap=rng.choice([None, None, 1, 2, 4]),
        tie_break=rng.choice(["pagerank", "random"]),
        random_seed=rng.randrange(3),
        td_min=rng.randrange(3),
        scores={page: rng.choice([-1, 0.5, 0.5 + 1e-12, 7]) for page in some} if policy == "scores" else None,
        scoring=api.ScoreOptions(seeds=some[:2] if policy == "bfs" else None),
    )
    order = slow_order(model, graph, options)
    candidates = [page for page in order if page not in model.gone | model.nofollow_only]
    fates = twin.walk(candidates, options.n, options.domain_cap, options.host_cap)

    selection = api.select(graph, options)
    assert selection.urls.to_pylist() == [page for page, fate in fates.items() if fate == "selected"]
    reasons = {page: REASONS[code] for page, code in zip(model.nodes, selection.reasons, strict=True)}
    assert {page: reasons[page] for page in fates} == fates
    assert [answer.rank for answer in api.explain(selection, order)] == list(range(1, len(order) + 1))
