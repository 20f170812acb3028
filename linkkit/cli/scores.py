"""The commands that print a score, one for each line of the registry."""

from typing import Any

import click

from linkkit import api
from linkkit.cli.base import command
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.options import bundle, section
from linkkit.cli.output import Output, output_option, table_output
from linkkit.cli.spark import Spark, spark_options, write_result
from linkkit.cli.values import POSITIVE, FiniteRange
from linkkit.rank import Score, ScoreOptions
from linkkit.spark import SPARK_SCORES

_scoring = section("Scoring")
_OPTIONS = (
    _scoring(
        "--damping D",
        "The chance of following a link rather than teleporting. Default: $default.",
        type=FiniteRange(0, 1, max_open=True),
    ),
    _scoring(
        "--tol E",
        "The L1 bound on PageRank's true error, or on HITS's last step. Default: $default.",
        type=FiniteRange(0, min_open=True),
    ),
    _scoring("--iterations K", "Run exactly K power steps instead."),
    _scoring("--max-iterations K", "Exit with 4 if K steps do not reach --tol.", type=POSITIVE),
    _scoring("--seeds PATH", "Trusted nodes to start from; a second column weighs PageRank's teleport."),
    _scoring("--good-share SHARE", "An estimate of how many of all pages are good. Default: $default."),
    _scoring("--root PATH", "Rank only Kleinberg's base set around these pages."),
)


def score_options(*names: str) -> Any:
    """A `ScoreOptions` with these parameters."""
    options = {option.name: option for option in _OPTIONS}
    return bundle(ScoreOptions, *(options[name] for name in names), name="scoring")


def score_command(score: Score) -> click.Command:
    sorting = output_option("--by", f"Default: {score.columns[0]}.", type=click.Choice(score.columns))

    def rank(
        source: GraphSource = graph_argument,
        scoring: ScoreOptions = score_options(*score.parameters),
        out: Output = table_output(),
        by: str | None = sorting if len(score.columns) > 1 else None,
        spark: Spark = spark_options if score.name in SPARK_SCORES else Spark(),
    ) -> None:
        if spark:
            from linkkit.api import spark as engine

            with spark.load(source, out) as graph:
                result = engine.score(graph, score.name, scoring, source.reading, by=by, limit=out.limit)
                write_result(result, out)
            return
        scores = api.score(source.load(), score.name, scoring, source.reading)
        out.table(scores.ranked(by, out.limit))

    rank.__name__ = score.name
    rank.__doc__ = f"""{score.summary}

Prints {", ".join(("node", *score.columns))}, best first.

$ linkkit {score.name} crawl.lk{"" if score.is_policy else " --seeds good.txt"} -n 10
"""
    return command(rank)
