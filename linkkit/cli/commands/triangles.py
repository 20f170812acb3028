import click

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, option, table_output
from linkkit.cli.spark import Spark, spark_options, write_result


@command
def triangles(
    source: GraphSource = graph_argument,
    total: bool = option("--total", "Print only the number of triangles in the graph."),
    out: Output = table_output(json=True),
    spark: Spark = spark_options,
) -> None:
    """Count the triangles that each node is in.

    Prints node, triangles, clustering, most triangles first. Directions, weights and self links are
    ignored. Clustering is the share of the pairs of a node's neighbours that are linked.

    $ linkkit triangles crawl.lk --level host | head
    $ linkkit triangles crawl.lk --total
    """
    if out.is_json and not total:
        raise click.UsageError("--json goes with --total; for the rows, use --format jsonl.")
    if spark:
        from linkkit.api import spark as engine

        with spark.load(source, None if total else out) as graph:
            if total:
                _write_total(engine.total_triangles(graph), out)
            else:
                write_result(engine.triangles(graph, limit=out.limit), out)
        return
    if total:
        _write_total(api.total_triangles(source.load()), out)
    else:
        out.table(api.triangles(source.load()))


def _write_total(count: int, out: Output) -> None:
    if out.is_json:
        out.json({"triangles": count})
    else:
        out.table({"triangles": [count]})
