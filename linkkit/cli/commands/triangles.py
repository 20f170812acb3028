import click

from linkkit.cli.base import Command
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.output import Output, json_option, table_output


@click.command("triangles", cls=Command)
@graph_argument
@click.option("--total", is_flag=True, help="Print only the number of triangles in the graph.")
@table_output
@json_option
def command(source: GraphSource, total: bool, as_json: bool, out: Output) -> None:
    """Count the triangles that each node is in.

    Prints node, triangles, clustering, most triangles first. Directions, weights and self links are
    ignored. Clustering is the share of the pairs of a node's neighbours that are linked.

    \b
    Examples:
      linkkit triangles crawl.lk --level host | head
      linkkit triangles crawl.lk --total
    """
    import pyarrow as pa

    from linkkit.api import structure

    if as_json and not total:
        raise click.UsageError("--json goes with --total; for the rows, use --format jsonl.")
    graph = source.load()
    if not total:
        out.table(structure.triangles(graph))
    elif as_json:
        out.json({"triangles": structure.total_triangles(graph)})
    else:
        out.table(pa.table({"triangles": [structure.total_triangles(graph)]}))
