"""Learning a model on some pages, and trying it on the rest beside each of its signals alone."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.arrays import Bools, Floats
from linkkit.errors import LinkkitError
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence
from linkkit.evaluate.learn import LearnOptions
from linkkit.evaluate.learn.fit import fit
from linkkit.evaluate.learn.model import Model, blend, model_as_json
from linkkit.evaluate.learn.reranking import RunTraining
from linkkit.evaluate.learn.signals import Features, built_in_signal, chosen_signals
from linkkit.graph import Graph, Nodes
from linkkit.options import ReadOptions, StrPath
from linkkit.rank import SCORES
from linkkit.selection import SelectOptions
from linkkit.selection.order import hash_nodes
from linkkit.selection.policies import rank_by_policy

log = logging.getLogger(__name__)

_DEFAULT_BUDGET_SHARE = 0.1


@dataclass(frozen=True)
class Training:
    """A fitted model, and how it did on the held-out pages."""

    model: Model
    """Fitted without the held-out pages."""
    measure: str
    """`click_utility` or `max_ndcg`."""
    held_out_pages: int
    selected: int
    """How many of the held-out pages each ordering may take."""
    quality: dict[str, float]
    """The measure for `learned` and for each signal alone. It is empty if no held-out page has any value."""
    inputs: tuple[str, ...] = ()
    """The graph's files, which saving the model must not replace."""

    def as_json(self) -> dict[str, Any]:
        """The content of a model's file."""
        trial = {"pages": self.held_out_pages, "selected": self.selected, self.measure: self.quality}
        return {**model_as_json(self.model), "held_out": trial}

    def to_table(self) -> pa.Table:
        """The blend, then each signal alone: its weight, and its held-out quality."""
        names = list(dict.fromkeys(["learned", *self.model, *self.quality]))
        weights = pa.array(map(model_as_json(self.model)["weights"].get, names), pa.float64())
        quality = pa.array(map(self.quality.get, names), pa.float64())
        return pa.table({"signal": names, "weight": weights, f"held_out_{self.measure}": quality})


def held_out(nodes: Nodes, share: float, random_seed: int) -> Bools:
    """Choose the held-out pages by a hash of their names, so that the split does not depend on the data."""
    return np.asarray(hash_nodes(nodes.names, np.arange(len(nodes)), ~random_seed) / 2.0**64 < share)


def learn(
    graph: Graph,
    labels: JudgeOptions,
    options: LearnOptions | None = None,
    reading: ReadOptions | None = None,
) -> Training:
    """Fit a blend of signals to the clicks or the judgments, and measure it on pages that it never saw."""
    options, reading = options or LearnOptions(), reading or ReadOptions()
    options.check()
    labels.check_for_learning()
    evaluator, _ = read_evidence(labels, graph, reading)
    features = None if options.features is None else Features.read(options.features, reading)
    is_test = held_out(graph.nodes, options.holdout, options.random_seed)
    training, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    values, on_test = evaluator.among(training).worth, evaluator.among(test)
    if not values.any():
        remedy = "lower `holdout`, or change `random_seed`" if on_test.worth.any() else "check the file"
        raise LinkkitError(f"none of the pages left to learn from was clicked or judged relevant; {remedy}")

    names = chosen_signals(graph, options.signals)
    count = len(names) + (2 * len(features.columns) if features else 0)
    resources.require_memory(8 * (count + 8) * graph.node_count, f"learning from {count} signals")
    own = features.signals(graph.nodes) if features else {}
    signals = {name: built_in_signal(graph, name) for name in names} | own
    model = fit(signals, values, training)
    if not model:
        raise LinkkitError("no signal tells the pages apart, so there is nothing to learn; add `features`")

    measure = "click_utility" if evaluator.relevance is None else "max_ndcg"
    share = _DEFAULT_BUDGET_SHARE if options.n is None else min(1, options.n / graph.node_count)
    budget = min(len(test), max(1, round(share * len(test))))
    quality = {}
    if on_test.worth.any():
        for name, policy in _orderings(model, signals, values[: graph.node_count]):
            ranking = rank_by_policy(graph, replace(policy, random_seed=options.random_seed))
            quality[name] = on_test.measure(ranking.sort(test)[:budget])[measure] or 0.0
    elif options.holdout:
        log.warning("no held-out page was clicked or judged relevant, so the model is untested")
    return Training(model, measure, len(test), budget, quality, graph.inputs)


def save_model(learned: Training | RunTraining, path: StrPath) -> None:
    """Write the file that `SelectOptions(policy="learned", model=path)` or `rerank` reads."""
    files.format_of(path, ["json"])
    with files.transaction(learned.inputs), files.replacing(path) as sink:
        sink.write(json.dumps(learned.as_json(), indent=2).encode() + b"\n")


def _orderings(
    model: Model, signals: Mapping[str, Floats], values: Floats
) -> Iterator[tuple[str, SelectOptions]]:
    """The orderings to compare: the model's, PageRank's, and that of each signal alone.

    A link score orders pages from its highest value. Any other signal takes the direction that it had in
    training.
    """

    def by(scores: Floats) -> SelectOptions:
        return SelectOptions("learned", model=lambda _graph: scores)

    yield "learned", by(blend(model, signals.__getitem__, len(values)))
    for name in dict.fromkeys(["pagerank", *model]):
        if name in SCORES:
            yield name, SelectOptions(name)
        else:
            standard = replace(model[name], weight=1).of(signals[name])
            direction = -1 if (standard * values).sum() < 0 else 1
            yield name, by(np.where(np.isnan(signals[name]), -np.inf, direction * standard))
