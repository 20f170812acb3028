"""Learning a policy from clicks or judgments."""

import json

from linkkit._runtime import files
from linkkit.errors import UsageError
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence
from linkkit.evaluate.learn import LearnOptions, training
from linkkit.evaluate.learn.signals import Features
from linkkit.evaluate.learn.training import Training
from linkkit.graph import Graph
from linkkit.options import ReadOptions, StrPath

__all__ = ["LearnOptions", "Training", "learn", "save_model"]


def learn(
    graph: Graph,
    labels: JudgeOptions,
    options: LearnOptions | None = None,
    reading: ReadOptions | None = None,
) -> Training:
    """Fit a blend of signals to the clicks or the judgments, and measure it on pages that it never saw."""
    options, reading = options or LearnOptions(), reading or ReadOptions()
    options.check()
    if (labels.clicks is None) == (labels.judgments is None):
        raise UsageError("learning needs either `clicks=FILE` or `judgments=FILE`, and not both")
    evaluator, _ = read_evidence(labels, graph, reading)
    features = None if options.features is None else Features.read(options.features, reading)
    return training.learn(graph, evaluator, features, options)


def save_model(learned: Training, path: StrPath) -> None:
    """Write the file that `SelectOptions(policy="learned", model=path)` reads."""
    files.format_of(path, ["json"])
    with files.transaction(learned.inputs), files.replacing(path) as sink:
        sink.write(json.dumps(learned.as_json(), indent=2).encode() + b"\n")
