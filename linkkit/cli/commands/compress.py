import os

import click

from linkkit.cli.base import Command, section
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.output import Output, json_option
from linkkit.cli.values import FILE
from linkkit.errors import InputError

_setting = section("BVGraph settings")


@click.command("compress", cls=Command)
@graph_argument
@click.option(
    "-o", "--output", type=FILE, metavar="BASENAME", required=True, help="What the files' names start with."
)
@click.option(
    "--best", is_flag=True, help="Write one smaller file, BASENAME.lkz, which is always read whole."
)
@_setting("--window", type=int, metavar="N", help="How many lists back a reference may reach. Default: 7.")
@_setting("--max-ref-count", type=int, metavar="N", help="The longest chain of references. Default: 3.")
@_setting("--min-interval-length", type=int, metavar="N", help="0 for no intervals. Default: 4.")
@_setting("--zeta-k", type=int, metavar="K", help="The zeta code for gaps. Default: 3.")
@json_option
def command(source: GraphSource, output: str, best: bool, as_json: bool, **settings: int | None) -> None:
    """Save a graph in WebGraph's compressed format.

    Writes BASENAME.graph, .offsets and .properties, the transpose as BASENAME-t, and the node names,
    and prints the bits per link. BASENAME.graph is then a GRAPH for every command.

    \b
    Examples:
      linkkit compress crawl.lk -o crawl
      linkkit compress crawl.lk -o crawl --best
    """
    from linkkit.api.compression import CompressOptions, compress, destination
    from linkkit.api.sources import CompressedSource, open_source

    options = CompressOptions(**{name: value for name, value in settings.items() if value is not None})
    stem, best = destination(output, options, best, source.options.weighted)  # before the graph is read
    opened = open_source(source.path, source.reading)
    graph = opened.graph(source.options)
    written = {os.path.realpath(stem + ending) for ending in ([".lkz"] if best else ["", ".graph"])}
    if (
        isinstance(opened, CompressedSource)
        and os.path.realpath(opened.name) in written
        and graph.link_count < opened.rows.kept
    ):
        lost = opened.rows.kept - graph.link_count
        raise InputError(
            opened.name, f"replacing it would lose {lost:,} links; use --keep-self-links, or another -o"
        )
    Output().summary(compress(graph, output, options, best=best), as_json)
