import logging
from collections.abc import Iterator
from typing import Literal

import click

from linkkit import api
from linkkit._runtime.text import printable
from linkkit.audit import EXAMPLES, LISTS
from linkkit.cli import GraphSource, Output, command, graph_argument, option, output_option, table_output
from linkkit.cli.commands.pages import sitemap_option
from linkkit.cli.output import TABLE_FORMATS, keep_outputs

log = logging.getLogger(__name__)

_LISTS = click.Choice([name.replace("_", "-") for name in LISTS])
_INDENT = " " * 11
_COLOURS = {"error": "red", "warning": "yellow", "notice": "blue", "mended": "green"}


@command
def audit(
    source: GraphSource = graph_argument,
    home: str | None = option("--home URL", "The site's home page. Default: the crawl's one seed."),
    sitemap: tuple[str, ...] = sitemap_option,
    fail_on: Literal["error", "warning"] | None = option("--fail-on", "Exit with 1 on a finding this grave."),
    baseline: str | None = option(
        "--baseline PATH", "The JSON of an earlier audit. Only new findings can fail."
    ),
    out: Output = table_output(json=True, cls=Output),
    list_name: str | None = output_option(
        "--list NAME", "Print one list in full, as a table: $choices.", type=_LISTS
    ),
) -> None:
    """Find a site's broken links, images and fragments, its redirects, orphans and dead ends.

    GRAPH is any crawl, or a folder of built HTML that is served at --home. Prints a summary, worst
    first. With -o FILE.html it writes a report that needs no other file. The site is the home page's
    host and its subdomains; --site adds more hosts.

    $ linkkit audit all_inlinks.csv --home https://example.com/ -o report.html
    $ linkkit audit public/ --home https://example.com/ --fail-on error --baseline audit.json
    $ linkkit audit crawl.lk --home https://example.com/ --list broken --header -o broken.csv
    """
    named_format = out.named_format(*TABLE_FORMATS, *([] if list_name else ["html"]))
    if out.is_json and list_name:
        out.named_format("json")  # refuses the extension of another format
    is_for_table = (
        out.format or out.header or out.limit is not None or named_format not in (None, "html", "json")
    )
    if is_for_table and not list_name:
        raise click.UsageError("Choose a table with --list NAME, or write a report with -o FILE.html.")

    audit = api.audit(source.path, home, sitemap, source.options, source.reading, baseline)
    if list_name:
        out.table(audit.to_table(list_name.replace("-", "_")))
    elif named_format == "html":
        out.html(audit.to_html())
        if out.is_json:
            Output().json(audit.to_dict())
        elif Output().is_terminal:
            _summarise(audit, Output())
    elif out.is_json:
        out.json(audit.to_dict())
    else:
        _summarise(audit, out)
    if fail_on and (unmade := [name for name in audit.not_checked if name.startswith("broken")]):
        log.warning("this input cannot be checked for: %s", ", ".join(unmade).replace("_", "-"))
    if fail_on and (failures := audit.failures(fail_on)):
        keep_outputs()
        headlines = "; ".join(finding.headline for finding in failures)
        raise api.LinkkitError(f"{'new since the baseline' if audit.new else 'the audit found'}: {headlines}")


def _summarise(audit: "api.Audit", out: Output) -> None:
    summary = "".join(f"{printable(line)}\n" for line in _summary(audit))
    if not out.is_terminal:
        with out.open() as sink:
            sink.write(summary.encode())
        return
    from rich.console import Console
    from rich.text import Text

    text = Text(summary)
    for word, colour in _COLOURS.items():
        text.highlight_regex(f"(?m)^{word}", f"bold {colour}")
    Console(highlight=False, soft_wrap=True).print(text, end="")


def _summary(audit: "api.Audit") -> Iterator[str]:
    def listed(findings: "list[api.Finding]") -> Iterator[str]:
        for finding in findings:
            yield f"{finding.severity:<9}{finding.headline}"
            yield from (f"{_INDENT}{url}  {remark}".rstrip() for url, remark in finding.examples)

    yield from (audit.title, "")
    if audit.new:
        yield "New since the baseline" if audit.new.findings else "Nothing is new since the baseline."
        yield from listed(audit.new.findings)
        for name, urls in audit.mended_urls().items():
            yield f"mended   {len(urls):,} in {name.replace('_', '-')}"
            yield from (_INDENT + url for url in list(dict.fromkeys(urls))[:EXAMPLES])
        yield from ("", "All findings")
    yield from listed(audit.findings) if audit.findings else [audit.all_clear]
    yield from ("", audit.leak_summary(), *audit.notes)
