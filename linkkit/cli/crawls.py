"""For the commands that select: GRAPH may be a crawl's folder, whose options and scope then hold."""

from typing import Any

from linkkit import api
from linkkit.cli import config
from linkkit.cli.inputs import GraphSource, graph_source
from linkkit.cli.options import argument
from linkkit.selection import SelectOptions


def crawl_argument(usage: str) -> Any:
    return graph_source(argument(usage, "graph", is_eager=True, callback=config.read_folder_config))


def selection_of(source: GraphSource, choice: SelectOptions) -> "api.Selection":
    from linkkit.api.monitoring import as_crawled

    choice.check()
    choice = api.with_files_read(choice, source.reading)  # before the graph, which may take long
    graph = source.load()
    return api.select(graph, as_crawled(source.path, choice, graph))
