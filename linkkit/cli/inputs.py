"""The GRAPH argument, with the options for reading it and for choosing its links."""

import sys
from dataclasses import dataclass
from typing import Any

import click

from linkkit import api
from linkkit.cli.options import Single, argument, bundle, section
from linkkit.options import STDIN, GraphOptions, ReadOptions

_reading = section("Reading input files")
read_options = bundle(
    ReadOptions,
    _reading("--input-format FORMAT", "One of $choices. Default: told from the content."),
    _reading("--encoding NAME", "The encoding of text files. Default: $default."),
    _reading("--delimiter CHAR", "What separates fields: a character, tab or space."),
    _reading("--input-header/--no-input-header", "Whether the first row names the columns.", default=None),
    _reading("--decimal", "The decimal mark, where a file leaves doubt."),
    _reading("--day-first/--month-first", "How to read 01/02/2024, if a file leaves doubt.", default=None),
    _reading("--source-column NAME", "The column of linking pages, by name or from 1."),
    _reading("--target-column NAME", "The column of linked pages, by name or from 1."),
    _reading("--vertices PATH", "Names for the ids of a numeric edge list."),
    _reading("--nodes", "Default: told from the first rows."),
    _reading("--fetched-at TIME", "The fetch time of rows that have none (ISO 8601).", type=str),
    _reading("--base-url URL", "Where a folder of HTML is served. Default: http://localhost/."),
    _reading("--max-bad SHARE", "Fail if over 100 rows and over this share are bad. Default: 5%."),
    _reading("--salvage", "Keep the whole records of a file that is cut short."),
    name="reading",
)

_links = section("Choosing links")
graph_options = bundle(
    GraphOptions,
    _links("--weighted", "Add up the weights of repeated links; 1 where a row has none."),
    _links("--keep-self-links", "Count links from a node to itself."),
    _links("--keep-nofollow", "Treat nofollow, ugc and sponsored links as any other."),
    _links("--keep-redirects", "Do not fold permanent redirects into their targets."),
    _links("--keep-duplicates", "Merge no URLs for their spelling, canonical or text."),
    _links("--strip-param NAME", "Drop this URL parameter too; * is a wildcard. Repeatable.", "strip_params"),
    _links(
        "--site HOST", "Keep only this host, with or without www, and its subdomains. Repeatable.", "sites"
    ),
    _links("--reverse", "Turn every link round."),
    _links("--undirected", "Count every link in both directions."),
    _links("--cross-domain-only", "Drop links inside a domain."),
    _links("--level", "Merge pages into their hosts or domains."),
    _links("--private-suffixes", "Make one.github.io and two.github.io two domains."),
    name="options",
)


@dataclass(frozen=True)
class GraphSource:
    """A GRAPH as the user gave it."""

    reading: ReadOptions
    options: GraphOptions
    graph: str | None = None

    @property
    def path(self) -> str:
        if self.graph is None and sys.stdin.isatty():
            raise click.UsageError("Name a GRAPH, or pipe links in.")
        return self.graph or STDIN

    def load(self) -> "api.Graph":
        return api.load(self.path, self.options, self.reading)


def graph_source(graph: Single) -> Any:
    """A `GraphSource`, given the argument or the option that names its graph."""
    return bundle(GraphSource, graph, graph_options, read_options)


graph_argument = graph_source(argument("[GRAPH]"))
"""For commands where no other argument follows GRAPH, so that it may be left out."""
required_graph_argument = graph_source(argument("GRAPH"))
