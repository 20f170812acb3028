"""Writing compressed graphs. `load` reads them, as it does any graph."""

import os
from collections.abc import Mapping

from linkkit._runtime import files
from linkkit.compress import CompressOptions
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.options import STDIN, StrPath


def compress(
    graph: Graph, basename: StrPath, options: CompressOptions | None = None, *, best: bool = False
) -> Mapping[str, int | float | None]:
    """Write BASENAME.graph and the files beside it or, with `best`, the archive BASENAME.lkz.

    Returns the bits per link, which count only the links of one direction, and the size of each part.
    """
    options = options or CompressOptions()
    stem, best = check_compressed_path(basename, options, best, graph.options.weighted)
    if best:
        from linkkit.compress.archive import write_archive

        sizes = write_archive(graph, f"{stem}.lkz")
    else:
        from linkkit.compress.fileset import write_fileset

        sizes = write_fileset(graph, stem, options)
    links = graph.link_count
    rates = {
        name: round(8 * sizes[part] / links, 3) if links else None
        for name, part in [("bits_per_link", "graph_bytes"), ("transpose_bits_per_link", "transpose_bytes")]
        if part in sizes
    }
    return {"nodes": graph.node_count, "links": links, **rates, **sizes}


def check_compressed_path(
    basename: StrPath, options: CompressOptions, best: bool, weighted: bool
) -> tuple[str, bool]:
    """Refuse what cannot be written. Returns the bare basename, and whether to write an archive."""
    name = os.fspath(basename)
    best = best or name.endswith(".lkz")
    stem = name.removesuffix(".lkz" if best else ".graph")
    if weighted:
        raise UsageError(
            "a compressed graph cannot hold weights; leave out `weighted`, or use 'linkkit export'"
        )
    if stem == STDIN or os.path.basename(stem) in ("", ".", ".."):
        raise UsageError(f"give a name for the files to start with, such as graphs/crawl, not '{name}'")
    if best and name.endswith(".graph"):
        raise UsageError(f"`best` writes an .lkz archive, not {name}; leave out `best` or the extension")
    if best and options != CompressOptions():
        raise UsageError("an .lkz archive chooses its own settings; leave out those for a BVGraph")
    files.check_outputs([f"{stem}.lkz" if best else f"{stem}.graph"])
    return stem, best
