from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

import click

from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, output_option
from linkkit.cli.output import TABLE_FORMATS, file_option, format_option, header_option
from linkkit.cli.selecting import crawl_argument, select_options, selection_of
from linkkit.cli.spark import Spark, parquet_folder, spark_options
from linkkit.options import FetchListFormat

_FORMATS = (*get_args(FetchListFormat), *TABLE_FORMATS)


@command
def select(
    source: GraphSource = crawl_argument("[GRAPH]"),
    choice: api.SelectOptions = select_options,
    out: Output = bundle(Output, file_option, format_option(*_FORMATS, default="urls"), header_option),
    report: str | None = output_option(
        "--report PATH", "Write JSON: counts by reason, caps that bound, the tie at the cut."
    ),
    shards: int | None = output_option(
        "--shards N", "Split by domain into -o 'fetch-{}.txt'.", type=click.IntRange(1, 10_000)
    ),
    robots_list: str | None = output_option(
        "--robots-list PATH", "Write the robots.txt URLs to fetch before this list."
    ),
    spark: Spark = spark_options,
) -> None:
    """Print what to crawl next, best first.

    Walks the candidates in the policy's order, and takes each unless a cap on it is full.
    The table formats print url, score, domain.

    $ zcat links.tsv.gz | linkkit select --policy td-indegree --domain-cap 100 -n 50000
    $ linkkit select crawl.lk --policy hybrid --unfetched --domain-cap 100 -n 50000 -o fetch.txt
    """
    if shards and "{}" not in (out.file or ""):
        raise click.UsageError("--shards needs -o with {} for each list's number, as in -o 'fetch-{}.txt'.")
    if [out.file or "-", report, robots_list].count("-") > 1:
        raise click.UsageError("--report, --robots-list and the selection need a place each.")
    Output(robots_list).named_format()  # it is plain lines, so refuse the extension of any other format
    if spark and report:
        raise api.UsageError("`report` is not supported with `spark`; leave out one or the other")
    if spark:
        from linkkit.api import spark as engine

        with spark.load(source, None if shards else out) as graph:
            selector = engine.selector(graph, choice, source.reading)
            result = replace(selector.select(), inputs=graph.inputs)
            if robots_list:
                Output(robots_list, "urls").table({"url": selector.robots_to_fetch()})
            if not shards and (folder := parquet_folder(out)):
                result.write_parquet(folder)
            else:
                _write(engine.shards(result, shards) if shards else [result.stream()], out, bool(shards))
        return
    selection = selection_of(source, choice)
    if report:
        Output(report).json(api.report(selection))
    if robots_list:
        Output(robots_list, "urls").table({"url": api.robots_to_fetch(selection)})
    is_table = out.is_terminal or out.chosen_format in TABLE_FORMATS
    parts = selection.shards(shards) if shards else [selection]
    _write((part.rows(details=is_table) for part in parts), out, bool(shards))


def _write(lists: "Iterable[api.Stream]", out: Output, are_numbered: bool) -> None:
    for number, rows in enumerate(lists):
        own = replace(out, output=str(out.file).replace("{}", str(number))) if are_numbered else out
        (own if own.is_terminal else replace(own, format=own.chosen_format or "urls")).table(rows)
