from linkkit.cli import GraphSource, Output, argument, command, graph_argument, option, table_output
from linkkit.cli.spark import Spark, spark_options, write_result


@command
def anchors(
    source: GraphSource = graph_argument,
    pages: tuple[str, ...] = argument("[NODE]..."),
    words: bool = option("--words", "Count words, in lower case, rather than whole texts."),
    out: Output = table_output(),
    spark: Spark = spark_options,
) -> None:
    """Count the anchor text that points at each page.

    Prints node, text, count for these nodes, or for all, highest count first. A linking page counts once
    for each text that it uses; with --weighted, every row counts. A store needs 'ingest --anchors'.

    $ linkkit anchors crawl.lk https://example.com/
    $ linkkit anchors crawl.lk --words --cross-domain-only -n 20
    """
    from linkkit.api.anchors import anchors as count

    if not spark:
        out.table(count(source.path, pages, source.options, source.reading, words=words, limit=out.limit))
        return
    from linkkit.api import spark as engine

    with spark.load(source, out) as graph:
        write_result(engine.anchors(graph, pages, words=words, limit=out.limit), out)
