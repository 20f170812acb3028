from dataclasses import replace
from typing import Literal

import click

from linkkit.cli.base import Command
from linkkit.cli.inputs import graph_options, read_options
from linkkit.cli.output import Output, json_option, output_option, table_output
from linkkit.cli.scores import score_options
from linkkit.cli.values import FILE
from linkkit.options import GraphOptions, ReadOptions
from linkkit.rank import SCORES, ScoreOptions

_MOVERS = 20


@click.command("compare", cls=Command)
@click.argument("a", type=FILE)
@click.argument("b", type=FILE)
@click.option("--score", type=click.Choice(list(SCORES)), help="What ranks a graph. Default: pagerank.")
@click.option(
    "--top", type=click.IntRange(1), default=100, metavar="K", help="Overlap the best K nodes. Default: 100."
)
@click.option(
    "--read-as",
    type=click.Choice(["graphs", "scores"]),
    help="What A and B hold. Default: told from their shape.",
)
@score_options("damping", "tol", "seeds")
@graph_options
@read_options
@table_output
@output_option(
    "--list",
    "list_name",
    type=click.Choice(["movers", "added", "removed"]),
    help="Print these nodes instead of the summary.",
)
@json_option
def command(
    a: str,
    b: str,
    score: str | None,
    top: int,
    read_as: Literal["graphs", "scores"] | None,
    scoring: ScoreOptions,
    options: GraphOptions,
    reading: ReadOptions,
    out: Output,
    list_name: str | None,
    as_json: bool,
) -> None:
    """Compare two crawls, or two files of scores.

    Gives Kendall's tau on the nodes that both have, the overlap of the best nodes, how many nodes B
    added and removed, and the 20 (or -n) nodes whose scores moved most.

    \b
    Examples:
      linkkit compare march.csv april.csv
      linkkit compare before.tsv after.tsv --list movers --header -o movers.csv
    """
    import pyarrow as pa

    from linkkit import api

    found = api.compare(
        a, b, score, top=top, read_as=read_as, scoring=scoring, options=options, reading=reading
    )
    limit = _MOVERS if out.limit is None else out.limit
    if list_name:
        table = found.movers if list_name == "movers" else pa.table({"node": getattr(found, list_name)})
        out.json(table.slice(0, out.limit).to_pylist()) if as_json else out.table(table)
    elif as_json:
        out.json({**found.summary(), "movers": found.to_table(limit).to_pylist()})
    else:
        replace(out, limit=None).summary({**found.summary(), "moved": len(found.movers)}, as_json=False)
        if out.is_terminal and len(found.movers):
            click.echo()
            out.table(found.to_table(limit))
