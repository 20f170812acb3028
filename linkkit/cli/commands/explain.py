from dataclasses import asdict, replace

import click

from linkkit import api
from linkkit._runtime.files.guard import store_or_path
from linkkit.cli import GraphSource, Output, argument, command, table_output
from linkkit.cli.messages import with_flags
from linkkit.cli.selecting import crawl_argument, select_options, selection_of


@command
def explain(
    source: GraphSource = crawl_argument("GRAPH"),
    urls: tuple[str, ...] = argument("URL..."),
    choice: api.SelectOptions = select_options,
    out: Output = table_output(limit=False, json=True),
) -> None:
    """Say why URLs are in a selection, or out of it.

    Takes select's options. For each URL it prints the rule that decided, its score, its rank overall
    and in its domain, its strongest inlinks and, in a fetch list, its rate of change and when it is due.

    $ linkkit explain crawl.lk https://example.com/about --policy hybrid --domain-cap 100 -n 50000
    """
    import pyarrow as pa

    if store_or_path(source.path) != source.path and not choice.is_fetch_list:  # as `crawl` selects
        choice = replace(choice, unfetched=True)
    selection = selection_of(source, choice)
    context = click.get_current_context()
    answers = [
        asdict(answer) | {"why": with_flags(answer.why, context)} for answer in api.explain(selection, urls)
    ]
    if out.is_json:
        out.json(answers)
    elif out.is_terminal:
        for number, answer in enumerate(answers):
            if number:
                click.echo()
            out.summary({name: value for name, value in answer.items() if value not in (None, [])})
    else:
        flat = [{**answer, "strongest_inlinks": " ".join(answer["strongest_inlinks"])} for answer in answers]
        table = pa.Table.from_pylist(flat)
        out.table(table.drop_columns(["change_rate", "due"]) if choice.refresh is None else table)
