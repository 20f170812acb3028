from typing import Any

from linkkit import api
from linkkit.cli import Output, bundle, command, option, table_output


@command
def generate(
    settings: dict[str, Any] = bundle(
        dict,
        option("--pages N", "Pages, fetched or only linked to. Default: 100000.", type=int),
        option("--links N", "Rows to write. Default: ten a page.", type=int),
        option("--alpha A", "The share of links that are not copies. Default: 0.2.", type=float),
        option("--random-seed N", "The same seed gives the same rows. Default: 0.", type=int),
        option("--numbers", "Name pages by numbers from 0, not by URLs."),
    ),
    out: Output = table_output(limit=False),
) -> None:
    """Make up a crawl of any size, as rows of source and target.

    Links follow the copying model, so indegree has a power law of exponent (2 - A) / (1 - A).
    Most links stay on their host, and half of the pages are never fetched.

    $ linkkit generate --pages 100000 --links 2000000 | linkkit ingest - --into made-up.lk
    """
    crawl = api.generate(**settings)
    if out.is_terminal or out.chosen_format not in (None, "tsv"):
        out.table(crawl.stream())
    else:
        with out.open() as sink:
            crawl.write_tsv(sink, out.header)
