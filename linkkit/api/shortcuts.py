"""The functions of `linkkit` itself. Each turns keyword arguments into option objects and calls the API."""

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import datetime, timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any

from linkkit._runtime.quantities import parse_duration, parse_share, parse_time
from linkkit.api import scores, selection
from linkkit.api.sources import Loadable, open_source
from linkkit.errors import UsageError
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.simulate import ROUNDS, Plan, Policy
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions, SideFile
from linkkit.rank import DAMPING, GOOD_SHARE, TOLERANCE, ScoreOptions
from linkkit.rank.scoring import Scores
from linkkit.selection import SelectOptions
from linkkit.selection.result import Selection

if TYPE_CHECKING:
    from linkkit.evaluate.simulate.study import Study

# The command line repeats these flags, so their fields are plural. Either name may be used.
_PLURALS = {"site": "sites", "strip_param": "strip_params", "allow_host": "allow_hosts"}


def load(data: Loadable, **options: Any) -> Graph:
    """The graph of a path, a pandas, Polars or Arrow table, pairs, a scipy matrix or a networkx graph.

    The options are the fields of `api.GraphOptions` (such as `weighted`, `undirected`, `level` and `sites`)
    and of `api.ReadOptions` (such as `source_column`, `target_column` and `nodes`).
    The weights of a matrix or a networkx graph count unless `weighted=False`.
    """
    chosen, reading = _split_options((GraphOptions, ReadOptions), options, "load")
    source = open_source(data, ReadOptions(**reading), once=True)
    return source.graph(replace(source.defaults, **chosen))


def pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    seeds: SideFile | None = None,
    tol: float = TOLERANCE,
    iterations: int | None = None,
    max_iterations: int | None = None,
) -> Scores:
    """PageRank. The scores sum to 1, and their errors sum to less than `tol`.

    `seeds` gives personalised PageRank: a list of nodes, a dict or Series of their weights, or a file.
    `iterations` runs exactly that many power steps instead.
    """
    return _score(graph, "pagerank", ScoreOptions(damping, tol, iterations, max_iterations, seeds))


def td_pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    iterations: int | None = None,
    max_iterations: int | None = None,
) -> Scores:
    """PageRank whose teleport favours the pages that other domains link to."""
    return _score(graph, "td-pagerank", ScoreOptions(damping, tol, iterations, max_iterations))


def spam_mass(
    graph: Graph,
    *,
    seeds: SideFile,
    good_share: float = GOOD_SHARE,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    max_iterations: int | None = None,
) -> Scores:
    """The share of each node's PageRank that does not come from good pages, for which `seeds` stand."""
    options = ScoreOptions(damping, tol, max_iterations=max_iterations, seeds=seeds, good_share=good_share)
    return _score(graph, "spam-mass", options)


def hits(
    graph: Graph, *, root: SideFile | None = None, tol: float = TOLERANCE, max_iterations: int | None = None
) -> Scores:
    """Kleinberg's authority and hub scores. With `root`, only the base set around those nodes is ranked."""
    return _score(graph, "hits", ScoreOptions(root=root, tol=tol, max_iterations=max_iterations))


def salsa(graph: Graph, *, root: SideFile | None = None) -> Scores:
    """SALSA's authority and hub scores. With `root`, only the base set around those nodes is ranked."""
    return _score(graph, "salsa", ScoreOptions(root=root))


def indegree(graph: Graph) -> Scores:
    """How many nodes link to each node."""
    return _score(graph, "indegree")


def td_indegree(graph: Graph) -> Scores:
    """How many pages in other domains link to each node."""
    return _score(graph, "td-indegree")


def linking_domains(graph: Graph) -> Scores:
    """How many other domains link to each node."""
    return _score(graph, "linking-domains")


def harmonic(graph: Graph) -> Scores:
    """Harmonic centrality: the sum of 1/distance from every other node."""
    return _score(graph, "harmonic")


def select(graph: Graph, **options: Any) -> Selection:
    """Choose what to fetch next, as `linkkit select` does.

    The options are the fields of `api.SelectOptions` (such as `policy`, `n`, `domain_cap` and `unfetched`)
    and of `api.ScoreOptions` (such as `damping` and `seeds`). `include` and `exclude` take a list of rules,
    or the path of a file of them. Durations, shares and times may be text, such as "30d" and "20%".
    """
    chosen, scoring = _split_options((SelectOptions, ScoreOptions), options, "select")
    return selection.select(_as_graph(graph), _select_options(chosen, scoring))


def simulate(
    web: Graph,
    *,
    seeds: SideFile,
    n: int | Iterable[int],
    rounds: int = ROUNDS,
    policies: Policy | Iterable[Policy] | Mapping[str, Policy] = (),
    domain_cap: int | Iterable[int | None] | None = None,
    keep_unfetched: bool = False,
    **options: Any,
) -> "Study":
    """Crawl a graph as if it were the web, with every policy, budget and cap, as `linkkit simulate` does.

    A policy is a name, or a function. That is given the graph as the crawl has seen it, and returns a score
    for each of its nodes. The other options are `select`'s, and the fields of `api.JudgeOptions`.
    """
    from linkkit.api import simulating

    labels, chosen, scoring = _split_options((JudgeOptions, SelectOptions, ScoreOptions), options, "simulate")
    if "policy" in chosen:
        raise UsageError("simulate has no option `policy`; did you mean `policies`?")
    chosen.pop("clicks", None)  # the simulation passes them on, if a cap needs them
    named = policies if isinstance(policies, Mapping) else _one_or_many(policies)
    plan = Plan(seeds, _one_or_many(n), rounds, named, _one_or_many(domain_cap), keep_unfetched)
    return simulating.simulate(_as_graph(web), plan, _select_options(chosen, scoring), JudgeOptions(**labels))


def _select_options(chosen: dict[str, Any], scoring: dict[str, Any]) -> SelectOptions:
    chosen["scoring"] = replace(chosen.get("scoring", ScoreOptions()), **scoring)
    return SelectOptions(**chosen)


def _score(graph: Graph, name: str, options: ScoreOptions | None = None) -> Scores:
    return scores.score(_as_graph(graph), name, options)


def _as_graph(graph: Graph | Loadable) -> Graph:
    return graph if isinstance(graph, Graph) else load(graph)


def _split_options(
    classes: tuple[type, ...], options: Mapping[str, Any], function: str
) -> list[dict[str, Any]]:
    """For each dataclass, the options that are its fields. None leaves a field at its default."""
    given = {_PLURALS.get(name, name): value for name, value in options.items()}
    names = [[field.name for field in fields(cls)] for cls in classes]
    known = [name for own in names for name in own]
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean `{close[0]}`?" if close else f"it takes {', '.join(known)}"
            raise UsageError(f"{function} has no option `{name}`; {hint}")
    values = {name: _converted(name, value) for name, value in given.items() if value is not None}
    return [{name: values[name] for name in own if name in values} for own in names]


def _converted(name: str, value: Any) -> object:
    """A keyword's value as its field holds it. A quantity may be text, as on the command line."""
    try:
        match name:
            case "retry_after" | "refetch_after" if not isinstance(value, timedelta):
                return parse_duration(str(value))
            case "now" if not isinstance(value, datetime):
                return parse_time(str(value))
            case "refresh" | "max_bad" if not isinstance(value, Real):
                return parse_share(str(value))
            case "include" | "exclude":
                return _side_files(value)
            case "allow_hosts":
                return _one_or_many(value)
            case "vertices":
                return tuple(map(os.fspath, _one_or_many(value)))
    except ValueError as error:
        raise UsageError(f"`{name}`: {error}") from None
    return value


def _one_or_many(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str) or not isinstance(value, Iterable) else tuple(value)


def _side_files(value: Any) -> tuple[SideFile, ...]:
    """A file or a list of rules, or several. In a list, a string is a rule and a `Path` is a file."""
    if not isinstance(value, list | tuple):
        return (value,)
    rules = [item for item in value if isinstance(item, str | int)]
    others = tuple(item for item in value if not isinstance(item, str | int))
    return ([*map(str, rules)], *others) if rules or not others else others
