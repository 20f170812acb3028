from datetime import timedelta

import click

from linkkit import api
from linkkit._runtime.text import counted
from linkkit.cli import GraphSource, Output, bundle, command, option, output_option
from linkkit.cli.output import file_option, json_option, keep_outputs
from linkkit.cli.selecting import crawl_argument, select_options
from linkkit.cli.values import POSITIVE

_SHOWN_INGESTS, _SHOWN_ROWS, _SHOWN_DAYS = 15, 10, 5


@command
def status(
    source: GraphSource = crawl_argument("STORE"),
    last: int | None = option("--last N", "How many nights. Default: 100; 15 as text.", type=POSITIVE),
    max_failed: float | None = option(
        "--max-failed SHARE", "Exit 1 if more than this share of the last tries failed."
    ),
    max_age: timedelta | None = option(
        "--max-age DURATION", "Exit 1 if nothing has been fetched for this long."
    ),
    max_stall: timedelta | None = option(
        "--max-stall DURATION", "Exit 1 if URLs wait but no new page has come for this long."
    ),
    choice: api.SelectOptions = select_options,
    report: str | None = output_option("--report PATH", "Write one HTML page, with plots of the nights."),
    out: Output = bundle(Output, file_option, json_option),
) -> None:
    """Show how a crawl is going, and what it has learned.

    For each recent night it counts the tries by outcome, and the new pages and domains. Then it gives
    the size of the frontier, the hosts that are being slowed, and the URL patterns and parameters that
    have been learned. It takes select's options, which decide what is in the frontier. -o writes JSON.

    $ linkkit status crawl.lk
    $ linkkit status crawl.lk --max-failed 50% --max-age 2d --report status.html
    """
    status = api.status(source.path, choice, source.options, source.reading, last or 100)
    if report:
        Output(report).html(status.to_html())
    if out.as_json or out.output:
        out.json(status.to_dict())
    else:
        _show(status, last or _SHOWN_INGESTS)
    problems = []
    if max_failed is not None and status.failed_share > max_failed and (ingest := status.last_tries):
        outcome = "failed" if status.failures == ingest["failed"] else "were refused or failed"
        problems.append(
            f"{status.failures:,} of the {ingest['tries']:,} tries in ingest {ingest['id']} "
            f"{outcome}, which is over --max-failed {max_failed * 100:g}%"
        )
    if max_age is not None and (status.age is None or status.age > max_age):
        since = "yet" if status.age is None else f"for {_in_words(status.age)}"
        problems.append(f"nothing has been fetched {since}, which is over --max-age")
    if max_stall is not None and status.stalled_for > max_stall:
        problems.append(
            f"URLs are waiting, but no new page has come for {_in_words(status.stalled_for)}, "
            "which is over --max-stall"
        )
    if problems:
        keep_outputs()
        raise api.LinkkitError(f"{status.store}: {'; '.join(problems)}")


def _in_words(period: timedelta) -> str:
    for unit, length in (("day", timedelta(days=1)), ("hour", timedelta(hours=1))):
        if period >= 2 * length:
            return counted(period // length, unit)
    return counted(max(period // timedelta(minutes=1), 0), "minute")


def _show(status: "api.Status", ingest_count: int) -> None:
    import pyarrow.compute as pc

    from linkkit.cli.terminal import show_whole

    ingests = status.ingests.slice(max(0, len(status.ingests) - ingest_count)).drop_columns("until")
    if len(ingests):
        # The date alone leaves room for every column in 80 characters.
        show_whole(ingests.set_column(1, "date", pc.utf8_slice_codeunits(ingests["time"], 0, 10)))
        click.echo(f"\nLast fetch: {status.last_fetch}, {_in_words(status.age or timedelta(0))} ago")
        if missed := [day for day in status.missed_nights if day > ingests["time"][0].as_py()]:
            shown = (
                ", ".join(missed) if len(missed) <= _SHOWN_DAYS else f"between {missed[0]} and {missed[-1]}"
            )
            click.echo(f"Nights missed: {len(missed):,} ({shown})")
    else:
        click.echo("No ingest has fetched a page yet.")
    click.echo(f"\nURLs in the frontier: {status.frontier:,}")
    for heading, table in (
        ("Hosts being slowed", status.slowed_hosts),
        ("Kinds of link held back", status.patterns.select(["links", "useful", "recent", "waiting"])),
        ("Parameters learned", status.parameters),
    ):
        click.echo(f"\n{heading}: {len(table):,}")
        if len(table):
            show_whole(table.slice(0, _SHOWN_ROWS))
        if len(table) > _SHOWN_ROWS:
            click.echo(f"… and {len(table) - _SHOWN_ROWS:,} more, which --json lists")
