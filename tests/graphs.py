"""Small graphs for tests, made without any reader."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from linkkit.graph import Graph, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.options import GraphOptions

SAMPLES = Path(__file__).parent.parent / "sample_graphs"


def numbered_graph(count, sources, targets, weights=None):
    """Nodes 0 to count - 1, with exactly these links: self links stay."""
    weights = None if weights is None else np.asarray(weights, float)
    links = Links(np.asarray(targets, np.int32), np.asarray(sources, np.int32), weights)
    inlinks = assemble([links], count, weights is not None)
    names = pa.array(np.arange(count)).cast(pa.large_string())
    return Graph(Nodes("name", names), lambda: inlinks, options=GraphOptions(weighted=weights is not None))


def edges(pairs):
    """`"ab ba"` as an edge list of names."""
    return "".join(f"{source}\t{target}\n" for source, target in pairs.split())


def url(letter):
    return f"http://{letter}.example/"


def url_edges(pairs):
    """`"ab ba"` as an edge list in which each letter is a domain's home page."""
    return "".join(f"{url(source)}\t{url(target)}\n" for source, target in pairs.split())


def table(header, *rows):
    """Rows of a TSV, given as words; a single letter stands for its URL and `-` for an empty cell."""

    def cell(word):
        return "" if word == "-" else url(word) if len(word) == 1 and word.isalpha() else word

    return "".join("\t".join(map(cell, row.split())) + "\n" for row in (header, *rows))


def write(name, text):
    Path(name).write_text(text)
    return name


def letters(lines):
    """The inverse of `url`, over lines or rows of output."""
    return " ".join(
        "".join(cell[7] for cell in line.split("\t") if cell.startswith("http://")) for line in lines
    )
