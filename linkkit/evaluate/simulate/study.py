"""Running every setting of a plan, round by round, and the table of results."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Ints
from linkkit._runtime.tabular import Preview, Tabular
from linkkit._runtime.text import counted
from linkkit.evaluate.measures import FIELDS, Evaluator, round_measure
from linkkit.evaluate.simulate import Plan
from linkkit.evaluate.simulate.crawler import Crawler, options_for
from linkkit.evaluate.simulate.observed_graph import observe
from linkkit.evaluate.stability import Fates, jaccard_matrix
from linkkit.graph import Flag, Graph
from linkkit.rank import scoring
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions

log = logging.getLogger(__name__)

_POLICIES = ("bfs", "pagerank", "indegree")
_DOMAIN_POLICIES = ("td-indegree", "hybrid")
_FIXED_FILE = (
    "A fixed file of scores or features may know the future. If it was made from the whole graph, its policy "
    "gains from links that the crawl has not seen, and the comparison is unfair."
)
_COLUMNS = {
    "policy": pa.string(),
    "round": pa.int64(),
    **FIELDS,
    **dict.fromkeys(("jaccard", "unfetched_share"), pa.float64()),
    **dict.fromkeys(("n", "domain_cap"), pa.int64()),
}
Setting = tuple[str, int, int | None]


@dataclass(frozen=True, eq=False)
class Run:
    """One policy with one budget and one cap."""

    policy: str
    n: int
    domain_cap: int | None
    rounds: list[Ints]
    """Each round's pages, best first, from round 0."""

    @property
    def setting(self) -> Setting:
        return self.policy, self.n, self.domain_cap


@dataclass(frozen=True, repr=False)
class Study(Tabular):
    web: Graph
    plan: Plan
    evaluator: Evaluator
    runs: list[Run]
    caution: str | None = None
    """Why some run may have known more than its crawl had seen."""

    @cached_property
    def table(self) -> pa.Table:
        """A row for each run and round."""
        return pa.Table.from_pylist([row for rows in self.rows.values() for row in rows], pa.schema(_COLUMNS))

    @cached_property
    def rows(self) -> dict[Setting, list[dict[str, Any]]]:
        """The rows of the table, by the setting of their run."""
        return {run.setting: list(self._measure(run)) for run in self.runs}

    def to_table(self) -> pa.Table:
        return self.table

    def _preview(self, rows: int) -> Preview:
        caption = f"Simulation with {counted(len(self.runs), 'run')}. {self.caution or ''}"
        return Preview(caption.strip(), self.table.slice(0, rows), len(self.table))

    def fates(self, run: Run) -> Fates:
        """What became of a run's pages from round 1 on. Moving away from round 0 does not count as churn."""
        return Fates.of(run.rounds[1:] or run.rounds, self.web.node_count)

    def _measure(self, run: Run) -> Iterator[dict[str, Any]]:
        unfetched = ~self.web.state.has(Flag.FETCHED)
        for number, pages in enumerate(run.rounds):
            pair = [run.rounds[number - 1], pages]
            yield {
                "policy": run.policy,
                "round": number,
                **self.evaluator.measure(pages),
                "jaccard": jaccard_matrix(pair, self.web.node_count)[0, 1] if number else None,
                "unfetched_share": round_measure(unfetched[pages].mean()) if len(pages) else None,
                "n": run.n,
                "domain_cap": run.domain_cap,
            }


def run_study(web: Graph, plan: Plan, shared: SelectOptions, evaluator: Evaluator) -> Study:
    """`shared` holds what is the same in every run, with its side files read."""
    usual = _POLICIES if web.nodes.kind == "name" else _POLICIES + _DOMAIN_POLICIES
    plan = replace(
        plan,
        budgets=tuple(dict.fromkeys(plan.budgets)),
        policies=plan.named_policies or usual,
        domain_caps=tuple(dict.fromkeys(plan.domain_caps)) or (shared.domain_cap,),
    )
    settings = list(product(plan.domain_caps, plan.named_policies.items()))
    size = sum(min(n, web.node_count) for n in plan.budgets)
    resources.require_memory(4 * size * len(settings) * plan.rounds, "keeping the pages of every round")
    crawler = Crawler(web, read_entries(plan.seeds, "seeds"), shared, plan.keep_unfetched)
    breadth_first = crawler.first_round(max(plan.budgets))
    runs = []
    with _each_warning_once(), progress.task("Simulating", len(plan.budgets) * len(settings)) as advance:
        for n in plan.budgets:
            start = breadth_first[:n]
            first_observed = observe(web, start)  # shared, and so are the scores computed on it
            for cap, (name, policy) in settings:
                options = options_for(shared, policy, n, cap)
                rounds = crawler.crawl(start, first_observed, policy, options, plan.rounds)
                runs.append(Run(name, n, cap, rounds))
                advance(1)
    if any(not len(run.rounds[-1]) for run in runs):
        log.warning("some rounds are empty: the caps and rules leave no page to select")
    has_fixed_file = shared.scores is not None or shared.features is not None
    if has_fixed_file:
        log.warning("%s", _FIXED_FILE)
    return Study(web, plan, evaluator, runs, _FIXED_FILE if has_fixed_file else None)


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Show each warning only once, since one that applies to one round tends to apply to all."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        repeated = message in said
        said.add(message)
        record.msg = f"in some rounds, going by the links observed, {record.msg}"
        return not repeated

    scoring.log.addFilter(is_new)
    try:
        yield
    finally:
        scoring.log.removeFilter(is_new)
