from typing import Literal

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, output_option, table_output

_Column = Literal[
    "domain", "pages", "hosts", "fetched", "linking-domains", "pagerank", "pages-per-supporter",
    "hosts-per-supporter",
]  # fmt: skip


@command
def domains(
    source: GraphSource = graph_argument,
    out: Output = table_output(),
    by: _Column = output_option(
        "--by --sort COLUMN", "Sort by $choices. Default: $default.", default="pagerank"
    ),
) -> None:
    """Print a row for each domain.

    Its pages, hosts, pages fetched, linking domains and summed PageRank; then its pages and its hosts
    divided by one more than its linking domains. Traps and link farms stand out in those two.

    $ linkkit domains crawl.lk --by pages-per-supporter -n 20
    """
    out.table(api.domain_table(source.load(), by))
