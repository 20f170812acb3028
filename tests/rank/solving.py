"""What the tests of PageRank and HITS share."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from hypothesis import strategies as st

from linkkit.rank.solvers import sums
from tests.graphs import numbered_graph

PATHS = ["plain", "tuned"]
AWKWARD_WEIGHTS = [0, 5e-324, 1e-300, 0.1, 1, 3, 1e300]


@contextmanager
def taking(path):
    """Send graphs of any size down one path."""
    with patch.object(sums, "TUNED_SIZE", 0 if path == "tuned" else np.inf):
        yield


def lettered(pairs, weights=None):
    """`"ab ba"` as a graph whose nodes are its letters, in alphabetical order."""
    letters, ids = np.unique(list(pairs.replace(" ", "")), return_inverse=True)
    return numbered_graph(len(letters), ids[0::2], ids[1::2], weights)


@st.composite
def small_graphs(draw, weights=None):
    count = draw(st.integers(1, 12))
    node = st.integers(0, count - 1)
    links = draw(st.lists(st.tuples(node, node), max_size=40))
    given = weights and [draw(st.sampled_from(weights)) for _ in links]
    return numbered_graph(count, [link[0] for link in links], [link[1] for link in links], given)


def web_like(count, seed, weighted=False):
    """Runs of neighbours that share a link, some stray links, a hub, and nodes without links."""
    random = np.random.default_rng(seed)
    lengths = random.geometric(0.2, count)
    targets = np.repeat(random.integers(count, size=count), lengths)
    sources = np.concatenate([np.arange(length) for length in lengths]) + targets - 3
    sources = np.concatenate([sources % count, random.integers(count, size=count), np.arange(0, count, 2)])
    targets = np.concatenate([targets, random.integers(count, size=count), np.zeros(-(-count // 2), int)])
    kept = (random.random(count) < 0.8)[sources]
    return numbered_graph(
        count, sources[kept], targets[kept], random.random(kept.sum()) if weighted else None
    )


def with_symmetric_pages(shape):
    """A large graph, and 1,000 or so of its pages that are all alike, scattered among the rest."""
    random = np.random.default_rng(0)
    rest, pages = 20_000, np.arange(1000)
    if shape == "copies":
        inside = np.nonzero(random.random((12, 12)) < 0.4)
        sources, targets = ((ends[:, None] * 1000 + pages).ravel() for ends in inside)
    else:
        sources, targets = {
            "leaves": (pages[:0], pages[:0]),
            "ring": (np.tile(pages, 3), np.concatenate([np.roll(pages, hop) for hop in (1, 2, 7)])),
            "clique": np.nonzero(~np.eye(1000, dtype=bool)),
            "pairs": (pages, pages ^ 1),
        }[shape]
    others = web_like(rest, 1).outlinks.links_in(slice(0, rest))
    hub = np.zeros(1000, int)
    sources = np.concatenate([others.rows, sources + rest, hub, pages + rest])
    targets = np.concatenate([others.columns, targets + rest, pages + rest, hub])
    ids = random.permutation(rest + 12_000)
    return numbered_graph(len(ids), ids[sources], ids[targets]), ids[pages + rest]


SHAPES = ["leaves", "ring", "clique", "pairs", "copies"]
