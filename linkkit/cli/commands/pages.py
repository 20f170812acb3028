from dataclasses import replace
from datetime import datetime

import click

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, option, output_option, table_output

sitemap_option = option("--sitemap PATH", "A sitemap, whose URLs are pages too. It may be repeated.")


@command
def pages(
    source: GraphSource = graph_argument,
    home: str | None = option("--home URL", "The page from which depth is counted."),
    since: datetime | None = option("--since TIME", "Only the pages found new, changed or gone since then."),
    sitemap: tuple[str, ...] = sitemap_option,
    out: Output = table_output(json=True),
    gephi: bool = output_option("--gephi", "Write Gephi's node table: a header, with url called Id."),
) -> None:
    """List each URL with its status, depth, links and PageRank.

    Prints url, status, depth, inlinks, outlinks, pagerank, component, strong_component, noindex,
    in_sitemap, redirects_to, bow_tie, fetched_at, changed_at, digest, warc and offset, highest PageRank
    first. Depth is clicks from --home, and a redirect is no click. The last two columns are the file and
    the byte at which the page's newest whole response starts.

    $ linkkit pages all_inlinks.csv --home https://example.com/ --site example.com
    $ linkkit pages crawl.lk --home https://example.com/ --header -o pages.csv
    $ linkkit pages crawl.lk --since 2026-03-01 --format jsonl
    """
    if out.is_json and out.chosen_format not in (None, "json"):
        raise click.UsageError(f"--json does not go with {out.chosen_format}.")
    table = api.pages(source.path, home, sitemap, source.options, source.reading, since).to_table()
    if gephi:
        table, out = table.rename_columns({"url": "Id"}), replace(out, header=True)
    if out.is_terminal:
        table = table.select(table.column_names[:6])
    out.table(table)
