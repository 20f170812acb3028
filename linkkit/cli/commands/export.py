from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, graph_argument
from linkkit.cli.output import TABLE_FORMATS, file_option, format_option, header_option, limit_option

_FORMATS = (*TABLE_FORMATS, "graphml")


@command
def export(
    source: GraphSource = graph_argument,
    out: Output = bundle(Output, limit_option, file_option, format_option(*_FORMATS), header_option),
) -> None:
    """Print the graph's links.

    Prints source, target in node order, and weight under --weighted. GraphML, for Gephi and other graph
    tools, also has the nodes that have no links.

    $ linkkit export crawl.lk --level domain --weighted -o domains.parquet
    $ linkkit export crawl.lk --level host -o hosts.graphml
    """
    if (out.format or out.named_format(*_FORMATS)) == "graphml":
        with out.open() as sink:
            api.write_graphml(source.load(), sink, out.limit)
    else:
        out.table(api.export(source.load()))
