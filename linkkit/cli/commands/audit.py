from typing import TYPE_CHECKING

import click

from linkkit._runtime.files.formats import TABLE_FORMATS
from linkkit.audit import LISTS
from linkkit.cli.base import Command, bundle
from linkkit.cli.commands.pages import sitemap_option
from linkkit.cli.inputs import GraphSource, graph_argument
from linkkit.cli.output import (
    Output,
    file_option,
    format_option,
    header_option,
    json_option,
    limit_option,
    output_option,
)

if TYPE_CHECKING:
    from linkkit.api import Audit

_COLOURS = {"error": "bold red", "warning": "bold yellow", "notice": "bold blue"}


@click.command("audit", cls=Command)
@graph_argument
@click.option("--home", metavar="URL", required=True, help="The home page of the site to audit.")
@sitemap_option
@bundle("out", Output, limit_option, file_option, format_option(*TABLE_FORMATS), header_option)
@output_option(
    "--list",
    "list_name",
    type=click.Choice([name.replace("_", "-") for name in LISTS]),
    metavar="NAME",
    help=f"Print one list in full, as a table: {', '.join(LISTS).replace('_', '-')}.",
)
@json_option
def command(
    source: GraphSource,
    home: str,
    sitemap: tuple[str, ...],
    out: Output,
    list_name: str | None,
    as_json: bool,
) -> None:
    """Find a site's broken links, redirect chains, orphans, dead ends and deep pages.

    Prints a summary, worst first. With -o FILE.html it writes a report that needs no other file.
    The site is the home page's host and its subdomains; --site adds more hosts.

    \b
    Examples:
      linkkit audit all_inlinks.csv --home https://example.com/ -o report.html
      linkkit audit crawl.lk --home https://example.com/ --list broken --header -o broken.csv
    """
    from linkkit import api

    named_format = out.named_format(*TABLE_FORMATS, *([] if list_name else ["html"]))
    is_for_table = (
        out.format or out.header or out.limit is not None or named_format not in (None, "html", "json")
    )
    if is_for_table and not list_name:
        raise click.UsageError(
            "Choose a table with --list NAME, or write a report with -o FILE.html.",
            click.get_current_context(),
        )

    audit = api.audit(source.path, home, sitemap, source.options, source.reading)
    if list_name:
        table = audit.to_table(list_name.replace("-", "_"))
        out.json(table.slice(0, out.limit).to_pylist()) if as_json else out.table(table)
    elif named_format == "html":
        out.html(audit.to_html())
        if as_json:
            Output().json(audit.to_dict())
        elif Output().is_terminal:
            _summarise(audit, Output())
    elif as_json:
        out.json(audit.to_dict())
    else:
        _summarise(audit, out)


def _summarise(audit: "Audit", out: Output) -> None:
    from rich.console import Console
    from rich.text import Text

    lines = [Text(audit.title, "bold"), Text()]
    for finding in audit.findings:
        lines.append(Text.assemble((f"{finding.severity:<9}", _COLOURS[finding.severity]), finding.headline))
        lines += [
            Text.assemble(" " * 11, url, (f"  {remark}".rstrip(), "dim")) for url, remark in finding.examples
        ]
    lines += [] if audit.findings else [Text("The crawl shows nothing to fix.")]
    lines += [Text(), Text(audit.leak_summary()), *(Text(note, "dim") for note in audit.notes)]
    if out.is_terminal:
        Console(highlight=False, soft_wrap=True).print(*lines, sep="\n")
    else:
        with out.open() as sink:
            sink.write("".join(f"{line.plain}\n" for line in lines).encode())
