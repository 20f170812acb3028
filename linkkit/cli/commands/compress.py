from functools import partial

from linkkit import api
from linkkit.cli import GraphSource, Output, bundle, command, graph_argument, option
from linkkit.cli.output import json_option
from linkkit.cli.values import BASENAME

_setting = partial(option, section="BVGraph settings", type=int)
_settings = bundle(
    api.CompressOptions,
    _setting("--window N", "How many lists back a reference may reach. Default: $default."),
    _setting("--max-ref-count N", "The longest chain of references. Default: $default."),
    _setting("--min-interval-length N", "0 for no intervals. Default: $default."),
    _setting("--zeta-k K", "The zeta code for gaps. Default: $default."),
)


@command
def compress(
    source: GraphSource = graph_argument,
    output: str = option(
        "-o --output BASENAME", "What the files' names start with.", required=True, type=BASENAME
    ),
    best: bool = option("--best", "Write one smaller file, BASENAME.lkz, which is always read whole."),
    options: api.CompressOptions = _settings,
    out: Output = bundle(Output, json_option),
) -> None:
    """Save a graph in WebGraph's compressed format.

    Writes BASENAME.graph, .offsets and .properties, the transpose as BASENAME-t, and the node names,
    and prints the bits per link. BASENAME.graph is then a GRAPH for every command.

    $ linkkit compress crawl.lk -o crawl
    $ linkkit compress crawl.lk -o crawl --best
    """
    api.check_compressed_path(output, options, best, source.options.weighted)  # before the graph is read
    out.summary(api.compress(source.load(), output, options, best=best))
