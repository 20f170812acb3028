from dataclasses import asdict
from typing import Literal

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, option, output_option, table_output


@command
def degrees(
    source: GraphSource = graph_argument,
    inward: bool = option("--in/--out", "Count links in, or links out. Default: --in.", default=True),
    fit: bool = option("--fit", "Print the power law that best fits the tail, not the counts."),
    plot: str | None = output_option("--plot FILE", "Also draw it log-log, as .png, .svg or .pdf."),
    out: Output = table_output(json=True),
) -> None:
    """Show how many nodes have each degree.

    Prints degree, count, from the lowest degree. --fit prints the exponent and x_min of a power law,
    chosen by maximum likelihood and Kolmogorov-Smirnov distance.

    $ linkkit degrees crawl.lk --out
    $ linkkit degrees crawl.lk --fit --plot indegree.png
    """
    if plot:
        api.check_plot_path(plot)  # a missing extra or a wrong name shows before the graph is read
    direction: Literal["in", "out"] = "in" if inward else "out"
    graph = source.load()
    law = api.fit_degrees(graph, direction) if fit else None
    if plot:
        api.plot_degrees(graph, plot, direction, law)
    if law:
        out.summary(asdict(law))
    else:
        out.rows(api.degrees(graph, direction))
