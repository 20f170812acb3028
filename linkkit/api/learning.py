"""Learning a policy from clicks or judgments."""

import json

from linkkit._runtime import files
from linkkit.errors import UsageError
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence
from linkkit.evaluate.learn import LearnOptions, training
from linkkit.evaluate.learn.signals import Features
from linkkit.evaluate.learn.training import Lesson
from linkkit.graph import Graph
from linkkit.options import ReadOptions, StrPath

__all__ = ["LearnOptions", "Lesson", "learn", "save_model"]


def learn(
    graph: Graph,
    valued: JudgeOptions,
    options: LearnOptions | None = None,
    reading: ReadOptions | None = None,
) -> Lesson:
    """Fit a blend of signals to the clicks or the judgments, and measure it on pages that it never saw."""
    options, reading = options or LearnOptions(), reading or ReadOptions()
    options.check()
    if (valued.clicks is None) == (valued.judgments is None):
        raise UsageError("learning needs either --clicks FILE or --judgments FILE, and not both")
    judge, _ = read_evidence(valued, graph, reading)
    features = None if options.features is None else Features.read(options.features, reading)
    return training.learn(graph, judge, features, options)


def save_model(learned: Lesson, path: StrPath) -> None:
    """Write the file that `SelectOptions(policy="learned", model=path)` reads."""
    with files.replacing(path) as sink:
        sink.write(json.dumps(learned.as_json(), indent=2).encode() + b"\n")
