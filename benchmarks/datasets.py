"""The benchmarks' inputs. Each is made once, under `harness.WORK`.

python -m benchmarks.datasets        makes the real ones ahead of time
"""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from benchmarks.harness import WORK, public_data
from linkkit._runtime import files
from linkkit.generate import generate
from linkkit.generate.sites import Sites
from linkkit.graph import Adjacency, Graph, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.graph import flatten
from linkkit.writers import BATCH_ROWS, Stream, write_table

CROSSING_SHARE = 0.03
BAD_ROW_STEP = 5_000


def docs_crawl() -> Path:
    """Source, target and rel, with a header: every link in Debian's documentation of 31 projects."""
    path = WORK / "docs-crawl.tsv"
    if not path.exists():
        from benchmarks.docs_crawl import main

        main(WORK)
    return path


def cnr_arrays(copies: int = 1) -> Path:
    """cnr-2000's outlinks, self links and all, as `offsets` and `indices` in an .npz file.

    Among several copies, 3% of the links go to their target's twin in another copy.
    """
    return made_once(f"cnr-x{copies}.npz", lambda sink: np.savez(sink, **flatten(_cnr_copies(copies))))


def cnr_text(copies: int = 1) -> Path:
    """The same links as rows of made-up URLs, with no header. The URLs' node order is cnr-2000's."""
    arrays = cnr_arrays(copies)  # a file that is made while another is written appears only after both

    def write(sink: BinaryIO) -> None:
        links = load_arrays(arrays)
        urls = Sites(links.node_count, random_seed=0).urls(np.arange(links.node_count))
        schema = pa.schema({"source": urls.type, "target": urls.type})
        batches = (
            pa.record_batch([urls.take(batch.rows), urls.take(batch.columns)], schema)
            for batch in links.batches(BATCH_ROWS)
        )
        write_table(Stream(schema, batches), sink, "tsv")

    return made_once(f"cnr-x{copies}.tsv", write)


def flawed(clean: Path) -> Path:
    """The same rows, and a bad one after every `BAD_ROW_STEP`."""

    def write(sink: BinaryIO) -> None:
        with clean.open("rb") as lines:
            while rows := list(islice(lines, BAD_ROW_STEP)):
                sink.writelines([*rows, b'a short row with a stray "\n'])

    return made_once(f"{clean.stem}-flawed.tsv", write)


def generated_text(links: int) -> Path:
    """What `linkkit generate` writes for this many links, with a page for every twenty."""
    return made_once(f"generated-{links}.tsv", generate(links // 20, links).write_tsv)


def generated_arrays(links: int) -> Path:
    """The same crawl's distinct outlinks, laid out as `cnr_arrays` are."""

    def write(sink: BinaryIO) -> None:
        rows = generate(links // 20, links, numbers=True).stream().batches
        batches = (Links(batch["source"].to_numpy(), batch["target"].to_numpy()) for batch in rows)
        np.savez(sink, **flatten(assemble(batches, links // 20)))

    return made_once(f"generated-{links}.npz", write)


def shuffled_arrays(links: int) -> Path:
    """Links with no locality: power-law degrees, a node for every ten links, and shuffled ids (Chung-Lu)."""

    def write(sink: BinaryIO) -> None:
        count, random = links // 10, np.random.default_rng(0)

        def ends(exponent: float) -> np.ndarray:
            chances = np.arange(10, count + 10) ** (-1 / (exponent - 1))
            degrees = random.multinomial(links, chances / chances.sum())
            return random.permutation(np.repeat(random.permutation(count), degrees))

        # The web's exponents for outdegrees and indegrees (Broder and others, 2000).
        np.savez(sink, **flatten(assemble([Links(ends(2.7), ends(2.1))], count)))

    return made_once(f"shuffled-{links}.npz", write)


def load_arrays(path: Path) -> Adjacency:
    with np.load(path) as arrays:
        return Adjacency(**arrays)


def load_graph(path: Path) -> Graph:
    """An .npz file of outlinks as a graph of numbered nodes."""
    links = load_arrays(path)
    names = pa.array(np.arange(links.node_count)).cast(pa.large_string())
    return Graph.from_outlinks(Nodes("name", names), links)


def _cnr_copies(copies: int) -> Adjacency:
    from linkkit.compress.bvgraph import BVGraph

    original = BVGraph(public_data("cnr-2000") / "cnr-2000").read()
    size = original.node_count
    sources, targets, *_ = original.links_in(slice(0, size))
    random = np.random.default_rng(0)

    def copy(number: int) -> Links:
        crosses = random.random(len(targets)) < CROSSING_SHARE
        hops = crosses * random.integers(1, max(copies, 2), len(targets))
        return Links(sources + number * size, targets + (number + hops) % copies * size)

    return assemble(map(copy, range(copies)), copies * size)


def made_once(name: str, write: Callable[[BinaryIO], object]) -> Path:
    path = WORK / name
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with files.replacing(path) as sink:
            write(sink)
    return path


if __name__ == "__main__":
    print(docs_crawl(), cnr_arrays(), cnr_text(), cnr_arrays(10), cnr_text(10), sep="\n")
