import click

from linkkit.cli.base import Command
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.output import Output, table_output


@click.command("export", cls=Command)
@graph_argument
@table_output
def command(source: GraphSource, out: Output) -> None:
    """Print the graph's links.

    Prints source, target in node order, and weight under --weighted.

    \b
    Example:
      linkkit export crawl.lk --level domain --weighted -o domains.parquet
    """
    from linkkit import api

    out.table(api.export(source.load()))
