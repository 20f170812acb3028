"""Blending a run's text scores with link signals: learning the weights, and applying them."""

import logging
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit.errors import InputError
from linkkit.evaluate import JudgeOptions, QueryFile
from linkkit.evaluate.compare import bootstrap_interval
from linkkit.evaluate.learn import BUILT_IN, BY_QUERY, TEXT, LearnOptions
from linkkit.evaluate.learn.fit import fit_by_query
from linkkit.evaluate.learn.model import Model, SavedPolicy, blend, model_as_json
from linkkit.evaluate.learn.query_signals import query_signals
from linkkit.evaluate.learn.signals import Features, built_in_signal, chosen_signals
from linkkit.evaluate.measures import round_measure
from linkkit.evaluate.runs import JudgedRun, Run
from linkkit.graph import Graph
from linkkit.options import ReadOptions, StrPath
from linkkit.urls.names import hash_names

log = logging.getLogger(__name__)

_KNOWN = BUILT_IN + BY_QUERY
# The columns of a measure: its mean, its difference from the text score's, and the interval for that.
_PARTS = ("", "_difference", "_low", "_high")


@dataclass(frozen=True)
class RunTraining:
    """A model for `rerank`, and how such models did on queries that they were not fitted to."""

    model: Model
    """Fitted to all the queries."""
    queries: int
    rows: list[dict[str, Any]]
    """The text score alone, each signal with it, and then the blend."""
    inputs: tuple[str, ...] = ()
    """The graph's files, which saving the model must not replace."""

    def as_json(self) -> dict[str, Any]:
        """The content of a model's file."""
        return {**model_as_json(self.model), "held_out": {"queries": self.queries, "quality": self.rows}}

    def to_table(self) -> pa.Table:
        measures = (name + part for name in ("ndcg", "map") for part in _PARTS)
        fields = {"signal": pa.string(), "weight": pa.float64(), **dict.fromkeys(measures, pa.float64())}
        return pa.Table.from_pylist(self.rows, pa.schema(fields))


def learn_to_rerank(
    graph: Graph,
    run: QueryFile,
    labels: JudgeOptions,
    options: LearnOptions | None = None,
    reading: ReadOptions | None = None,
) -> RunTraining:
    """Fit a blend of a run's text scores and link signals, and measure it on queries that it never saw.

    That is by cross-validation: each query is measured once, by a model that was fitted without it.
    """
    options, reading = options or LearnOptions(), reading or ReadOptions()
    options.check(has_run=True)
    labels.check(has_run=True)
    labels.check_for_learning()
    judged = JudgedRun.of(Run.read(run, reading), labels, reading)
    features = None if options.features is None else Features.read(options.features, reading, None, _KNOWN)
    results, pages = judged.run, judged.run.pages
    signals = _signals(graph, results, chosen_signals(graph, options.signals, BY_QUERY), features)
    model = fit_by_query(signals, judged.gains, results.queries)
    if TEXT not in model:
        raise InputError(pages.file, "its scores tell no query's results apart; give the engine's scores")
    folds = _folds(results, options)
    baseline = judged.measure(pages.values)

    def quality(names: Collection[str]) -> dict[str, float]:
        if not folds.any():
            return {}
        some, scores = {name: signals[name] for name in names}, np.zeros(len(folds))
        for fold in range(folds.max() + 1):
            fitted = fit_by_query(some, judged.gains * (folds != fold), results.queries)
            scores[folds == fold] = _scores(fitted or {TEXT: model[TEXT]}, signals)[folds == fold]
        figures: dict[str, float] = {}
        for measure, values in judged.measure(scores).items():
            differences = values - baseline[measure]
            parts = values.mean(), differences.mean(), *bootstrap_interval(differences, options.random_seed)
            for part, value in zip(_PARTS, parts, strict=True):
                figures[measure + part] = round_measure(value)
        return figures

    alone = {measure: round_measure(values.mean()) for measure, values in baseline.items()}
    rows = [
        {"signal": name, "weight": term.weight, **(alone if name == TEXT else quality([TEXT, name]))}
        for name, term in model.items()
    ]
    rows.append({"signal": "learned", "weight": None, **(blended := quality(model))})
    if blended.get("map_difference", 0) < 0 and blended["ndcg_difference"] < 0:
        log.warning("on held-out queries the blend is worse than the text score alone")
    return RunTraining(model, len(results.query_names), rows, graph.inputs)


def rerank(
    graph: Graph,
    run: QueryFile,
    model: StrPath,
    features: StrPath | None = None,
    reading: ReadOptions | None = None,
) -> pa.Table:
    """`query, page, rank, score`: the run's results, in the order that a saved model gives them."""
    reading = reading or ReadOptions()
    policy = SavedPolicy.load(model, features, reading, _KNOWN)
    results = Run.read(run, reading)
    policy.check(graph)
    if TEXT not in policy.model:
        log.warning("%s: the model ignores the text score; learn one with `run=FILE`", policy.file)
    wanted = [name for name, term in policy.model.items() if term.weight]
    return results.reordered(_scores(policy.model, _signals(graph, results, wanted, policy.features)))


def _scores(model: Model, signals: Mapping[str, Floats]) -> Array:
    """As float32, which is what trec_eval reads, so that it sees the same ties."""
    return blend(model, signals.__getitem__, len(signals[TEXT])).astype(np.float32)


def _signals(graph: Graph, run: Run, names: Collection[str], features: Features | None) -> dict[str, Floats]:
    """These signals and the user's own, for each row of the run."""
    ids = graph.nodes.find(run.pages.names)
    if (ids < 0).all():
        log.warning("%s", run.pages.complaint(ids < 0, "is not in the graph, nor is any other result"))
    own = features.of_pages(run.pages, graph.nodes) if features else {}
    of_graph = {
        name: built_in_signal(graph, name, run.pages.names, ids) for name in names if name in BUILT_IN
    }
    return query_signals(graph, run, ids, names) | of_graph | own


def _folds(run: Run, options: LearnOptions) -> Ints:
    """Each row's fold. The queries are dealt out in the order of a hash of their names."""
    count = math.ceil(1 / options.holdout) if options.holdout else 1
    if options.holdout and len(run.query_names) < 2:
        log.warning("there is only one query, so the model is untested")
    return np.argsort(np.argsort(hash_names(run.query_names, options.random_seed)))[run.queries] % count
