"""What `evaluate`, `stability`, `simulate` and `learn` share."""

import click

from linkkit import api
from linkkit.cli.inputs import GraphSource
from linkkit.cli.options import bundle, section
from linkkit.cli.values import POSITIVE, Parsed
from linkkit.evaluate import GAINS, JudgeOptions


def _parse_gains(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise ValueError(f"{text!r} is not a list of numbers, such as 0,1,3,7") from None


judging_option = section("Judging")
judgments_option = judging_option("--judgments PATH", "TREC qrels, or a table of query, page, grade.")
gains_option = judging_option(
    "--gains G0,G1,...",
    f"The gain of each grade from 0. Default: {','.join(f'{gain:g}' for gain in GAINS)}; "
    "for a run, the grade.",
    type=Parsed("gains", _parse_gains),
)
judge_options = bundle(
    JudgeOptions,
    judgments_option,
    judging_option("--clicks PATH", "A page and its clicks on each line."),
    judging_option("-k K", "The depth of NDCG. Default: $default.", type=POSITIVE),
    gains_option,
)


def optional_graph(source: GraphSource) -> "api.Graph | None":
    if source.graph is None and source.options != api.GraphOptions():
        raise click.UsageError("The options that choose links need --graph.")
    return None if source.graph is None else source.load()
