from functools import partial

from linkkit import api
from linkkit.cli import GraphSource, Output, argument, command, option, table_output
from linkkit.cli.inputs import required_graph_argument
from linkkit.cli.queries import answer_queries, check_queries, mark_ends_option
from linkkit.options import STDIN
from linkkit.rank import Relatedness


@command
def related(
    source: GraphSource = required_graph_argument,
    pages: tuple[str, ...] = argument("[NODE]..."),
    by: Relatedness = option(
        "--by",
        "How many pages link to both (cocitation), how many both link to (coupling), or the mean of the "
        "two, each as a cosine. Default: $default.",
        default="cosine",
    ),
    n: int = option("-n N", "How many for each page. Default: $default.", default=10),
    mark_ends: bool = mark_ends_option,
    out: Output = table_output(limit=False),
) -> None:
    """List the pages whose links are most like a page's.

    Prints page, related, score, best first. With no NODE, or with -, it answers each line of standard input
    as it arrives.

    $ linkkit related crawl.lk https://example.com/guide
    $ linkkit related crawl.lk --by cocitation -n 3 < pages.txt
    """
    check_queries(source, pages := pages or (STDIN,))
    answer_queries(partial(api.related, source.load(), by=by, n=n, mark_ends=mark_ends), pages, out)
