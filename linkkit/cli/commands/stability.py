import click

from linkkit import api
from linkkit.cli import GraphSource, Output, argument, bundle, command, table_output
from linkkit.cli.inputs import graph_source
from linkkit.cli.judging import gains_option, judging_option, judgments_option, optional_graph
from linkkit.cli.output import keep_outputs


@command
def stability(
    selections: tuple[str, ...] = argument("SELECTION..."),
    max_change: float | None = judging_option(
        "--max-change SHARE", "Exit with 1 if 1 - Jaccard of the last two is over this."
    ),
    labels: api.JudgeOptions = bundle(api.JudgeOptions, judgments_option, gains_option),
    source: GraphSource = graph_source(judging_option("--graph GRAPH", "Fold redirects as this graph does.")),
    out: Output = table_output(limit=False, json=True),
) -> None:
    """Say how lists of URLs, oldest first, differ.

    Counts the pages that are in all (stable), came and stayed (increase), left for good (decrease) or did
    anything else (churn), and gives the Jaccard similarity of every pair. With --judgments, it counts the
    relevant pages alone too.

    $ linkkit stability last-night.txt tonight.txt --max-change 30%
    """
    if max_change is not None and len(selections) < 2:
        raise api.UsageError("--max-change compares the last two selections, and only one is given")
    result = api.stability(selections, labels, optional_graph(source), source.reading)
    if out.is_json:
        out.json(result.as_json())
    elif out.is_terminal:
        names = [f"{number} {name}" for number, name in enumerate(result.selections, 1)]
        matrix = {f"Jaccard_with {number}": column for number, column in enumerate(result.jaccard, 1)}
        out.whole({"selection": names, "size": result.sizes, **matrix})
        click.echo()
        out.summary(result.counts())
    else:
        out.table(result.to_table())
    if max_change is not None and result.exceeds(max_change):
        keep_outputs()
        share, limit = f"{100 * (result.change or 0):.4g}%", f"{100 * max_change:g}%"
        change = f"{share} of the pages in it or in {selections[-2]} are in only one"
        raise api.InputError(selections[-1], f"{change}, and --max-change is {limit}; check the list")
