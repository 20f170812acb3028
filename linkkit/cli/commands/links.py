from functools import partial

from linkkit import api
from linkkit.cli import GraphSource, Output, argument, command, option, table_output
from linkkit.cli.inputs import required_graph_argument
from linkkit.cli.queries import answer_queries, check_queries, mark_ends_option


@command
def links(
    source: GraphSource = required_graph_argument,
    queries: tuple[str, ...] = argument("NODE..."),
    inward: bool = option("--in/--out", "The nodes that link here, or those linked to. Default: --out."),
    mark_ends: bool = mark_ends_option,
    out: Output = table_output(),
) -> None:
    """List what some nodes link to, or what links to them.

    Prints node, neighbour. With - as NODE, it answers each line of standard input as it arrives, so
    that another program can keep it open. A BVGraph is queried without being decompressed.

    $ linkkit links crawl.lk https://example.com/ --in
    $ linkkit links crawl.graph - --mark-ends < pages.txt
    """
    check_queries(source, queries)
    index = api.LinkIndex(source.path, "in" if inward else "out", source.options, source.reading)
    answer_queries(partial(index.query, mark_ends=mark_ends), queries, out)
