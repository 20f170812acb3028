from typing import Any

import click

from linkkit import api
from linkkit.cli import GraphSource, Output, command, graph_argument, option, table_output


@command
def info(
    source: GraphSource = graph_argument,
    components: bool = option("--components", "Count the strong and weak components too."),
    bow_tie: bool = option("--bow-tie", "Count the nodes in each region of the bow-tie too."),
    ingests: bool = option("--ingests", "List only the ingests, without building the graph."),
    rejects: bool = option("--rejects", "List only the bad rows, with their reasons."),
    out: Output = table_output(json=True),
) -> None:
    """Describe a graph, and list a store's ingests.

    $ linkkit info crawl.lk --json
    $ linkkit info crawl.lk --rejects
    """
    if (components or bow_tie) + ingests + rejects > 1:
        raise click.UsageError("Choose one of --components or --bow-tie, --ingests and --rejects.")
    opened = api.open_source(source.path, source.reading)
    if ingests or rejects:
        out.rows(opened.rejects() if rejects else opened.ingest_table())
        return
    facts = api.info(opened, source.options, components, bow_tie)
    if not out.is_json:
        facts.update({f"ingest {ingest['id']}": _in_brief(ingest) for ingest in facts.pop("ingests")})
    out.summary(facts)


def _in_brief(ingest: dict[str, Any]) -> str:
    merged = "" if ingest["undoable"] else ", merged"
    return f"{ingest['time']}, {ingest['rows_read']} rows{merged}, from {ingest['inputs']}"
