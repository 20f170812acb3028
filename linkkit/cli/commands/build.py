import logging

import click

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, output_option

log = logging.getLogger(__name__)


@command
def build(
    source: GraphSource = graph_argument,
    output: str | None = output_option(
        "-o --output PATH", "Save NAME.npz and NAME.nodes.tsv for scipy, or NAME.graphml."
    ),
) -> None:
    """Build the CSR matrices ahead of time, or save them.

    Other commands build what they need by themselves. In a saved matrix, entry (i, j) is the link
    from node i to node j; scipy.sparse.load_npz reads it.

    $ linkkit build crawl.lk
    $ linkkit build crawl.lk --weighted -o crawl.npz
    """
    if output == "-":
        raise click.UsageError("-o needs a file's name, since two files are written.")
    format = Output(output).named_format("npz", "graphml")
    opened = api.open_source(source.path, source.reading)
    graph = opened.graph(source.options)
    api.build(graph)
    if output and format == "graphml":
        api.save_graphml(graph, output)
    elif output:
        api.save_matrix(graph, output)
    elif not opened.ingests:
        log.warning("%s is not a store, so nothing was kept; use -o or ingest", opened.name)
