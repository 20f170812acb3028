import click

from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, graph_argument, option, output_option
from linkkit.cli.output import TABLE_FORMATS, file_option, header_option

_format_option = output_option(
    "--format",
    "A table of query, page, rank, score. Default: by the extension of -o, else TREC's format.",
    type=click.Choice(TABLE_FORMATS),
)


@command
def rerank(
    source: GraphSource = graph_argument,
    run: str = option("--run PATH", "A TREC run, or a table of query, page, score.", required=True),
    model: str = option("--model PATH", "A model from 'linkkit learn --run'.", required=True),
    features: str | None = option("--features PATH", "Your own columns, if the model uses any."),
    out: Output = bundle(Output, file_option, _format_option, header_option),
) -> None:
    """Reorder a search engine's results by a blend of text and links.

    Prints the run in TREC's format. No page is added or dropped.

    $ linkkit rerank crawl.lk --run bm25.run --model blend.json -o better.run
    """
    is_table = out.chosen_format or out.header
    table = api.rerank(source.load(), run, model, features, source.reading)
    if is_table:
        out.table(table)
    else:
        with out.open() as sink:
            api.write_run(table, sink)
