"""Compiling every kernel ahead of its first use.

numba compiles a kernel for the types of its arguments, so the surest way to compile what the commands need
is to do their work, on a small generated crawl. It compiles one kernel at a time, so the work is split into
jobs for several processes.
"""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from linkkit._runtime import progress, resources, tuning
from linkkit._runtime.groups import group_ids
from linkkit._runtime.jit import cache
from linkkit.api.compression import compress
from linkkit.api.graphs import load
from linkkit.api.queries import links
from linkkit.api.stores import ingest
from linkkit.errors import LinkkitError
from linkkit.generate import generate
from linkkit.graph import Adjacency, Graph
from linkkit.rank.harmonic import by_balls
from linkkit.rank.hits import hits
from linkkit.rank.pagerank import pagerank
from linkkit.readers.io import processes
from linkkit.structure.triangles import count_triangles
from linkkit.urls.sketches import describe
from linkkit.writers import save_table

# This size makes the reader's table of strings grow, and makes `triangles` use its kernels.
_PAGES, _LINKS = 120_000, 200_000
_SMALL_NODES = 500


def compile_kernels() -> Path:
    """Compile all the kernels that large graphs use, and return the folder that keeps them.

    That is inside the install if it can be written to, where every user finds them.
    """
    if not cache.is_writable(kept_in := cache.folders()[-1]):
        raise LinkkitError(f"{kept_in}: cannot keep kernels here; set NUMBA_CACHE_DIR to a writable folder")
    jobs = _ingest, _compress, _rank, _read_a_page  # the longest first
    with (
        tempfile.TemporaryDirectory(dir=resources.scratch_folder()) as folder,
        progress.task("Compiling kernels"),
    ):
        resources.run_all(processes.call, (partial(_with_kernels, job, Path(folder)) for job in jobs))
    processes.stop_all()
    cache.mark_complete()
    return kept_in


def _with_kernels(job: Callable[[Graph, Path], None], folder: Path) -> None:
    small = load(generate(_SMALL_NODES, 10 * _SMALL_NODES).stream().to_table())
    _ = small.inlinks, small.outlinks  # built here, so that only `_ingest` compiles the kernels for that
    with tuning.forcing_kernels(), resources.limits(scratch=folder):
        job(small, folder)


def _ingest(_small: Graph, folder: Path) -> None:
    crawl, night, store = folder / "crawl.tsv", folder / "night.tsv", folder / "crawl.lk"
    for path, rows in ((crawl, generate(_PAGES, _LINKS)), (night, generate(_SMALL_NODES, _SMALL_NODES))):
        save_table(rows.stream(), path)
        ingest(path, store)
        graph = load(store)
    group_ids(graph.out_degrees)
    count_triangles(graph)


def _read_a_page(_small: Graph, _folder: Path) -> None:
    describe([b"a few words"])
    with suppress(ImportError):  # the warc extra may be missing
        from linkkit.readers.warc.markup import parse_pages
        from linkkit.readers.warc.page import Html

        parse_pages([Html(b"<a href=/>", True, "text/html")])


def _rank(graph: Graph, _folder: Path) -> None:
    by_balls(graph, exact=True)
    plain = graph.inlinks
    weighted = Adjacency(plain.offsets, plain.indices, np.ones(plain.link_count))
    for each in (graph, Graph(graph.nodes, lambda: weighted)):
        pagerank(each)
        hits(each, tol=1)


def _compress(graph: Graph, folder: Path) -> None:
    for path in (folder / "small.graph", folder / "small.lkz"):
        compress(graph, path)
        links(path, load(path).nodes.names[0].as_py())
