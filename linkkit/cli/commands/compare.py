from dataclasses import replace
from typing import Any, Literal

import click

from linkkit import api
from linkkit.cli import Output, argument, command, option, output_option, table_output
from linkkit.cli.inputs import graph_options, read_options
from linkkit.cli.scores import score_options
from linkkit.cli.values import FILE, POSITIVE
from linkkit.rank import SCORES, ScoreOptions

_List = Literal["movers", "added", "removed", "worse", "better"]
_MOVERS = 20


@command
def compare(
    a: str = argument("A", type=FILE),
    b: str = argument("B", type=FILE),
    score: str | None = option(
        "--score", "What ranks a graph. Default: pagerank.", type=click.Choice(list(SCORES))
    ),
    top: int = option("--top K", "Overlap the best K nodes. Default: $default.", type=POSITIVE, default=100),
    read_as: Literal["graphs", "scores"] | None = option(
        "--read-as", "What A and B hold. Default: told from their shape."
    ),
    home: str | None = option(
        "--home URL", "The page that others need a path from. Default: each site's root."
    ),
    scoring: ScoreOptions = score_options("damping", "tol", "seeds"),
    options: api.GraphOptions = graph_options,
    reading: api.ReadOptions = read_options,
    out: Output = table_output(json=True),
    list_name: _List | None = output_option("--list", "Print these nodes instead of the summary."),
) -> None:
    """Compare two crawls, or two files of scores.

    Gives Kendall's tau on the nodes that both have, the overlap of the best nodes, how many nodes B
    added and removed, and the 20 (or -n) nodes whose scores moved most. For two crawls with statuses,
    it also names the pages that got worse or better: in status, redirect, noindex or being orphaned.

    $ linkkit compare march.csv april.csv
    $ linkkit compare before.tsv after.tsv --list movers --header -o movers.csv
    """
    found = api.compare(
        a, b, score, top=top, read_as=read_as, home=home, scoring=scoring, options=options, reading=reading
    )
    changes = {name: getattr(found, name) for name in ("worse", "better") if hasattr(found, name)}
    if list_name is None:
        _summarise(found, changes, out)
    elif list_name in ("added", "removed"):
        out.rows({"node": getattr(found, list_name)})
    elif list_name == "movers" or changes:
        out.rows(getattr(found, list_name))
    else:
        raise click.UsageError(f"--list {list_name} needs two crawls of pages, with HTTP statuses.")


def _summarise(found: "api.Comparison", changes: dict[str, Any], out: Output) -> None:
    """`changes` has the tables of the pages that got worse and better, if both sides are crawls."""
    limit = _MOVERS if out.limit is None else out.limit
    if out.is_json:
        pages = {name: table.to_pylist() for name, table in changes.items()}
        out.json({**found.summary(), "movers": found.to_table(limit).to_pylist(), **pages})
        return
    facts = {**found.summary(), "moved": len(found.movers)} | {name: len(t) for name, t in changes.items()}
    tables = [table[:limit].rename_columns({"url": name}) for name, table in changes.items()]
    if out.is_terminal:
        out.summary(facts)
        for table in filter(len, [*tables, found.to_table(limit)]):
            click.echo()
            out.table(table)
    else:  # other programs get one table, so each page is a row of the summary
        for name, table in zip(changes, tables, strict=True):
            facts |= {row[name]: f"{name}: {row['before']} to {row['after']}" for row in table.to_pylist()}
        replace(out, limit=None).summary(facts)
