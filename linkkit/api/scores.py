"""Scores of a graph's nodes."""

from linkkit.graph import Graph
from linkkit.options import ReadOptions
from linkkit.rank import ScoreOptions, scoring
from linkkit.rank.scoring import Scores

__all__ = ["Scores", "score"]


def score(
    graph: Graph,
    name: str = "pagerank",
    options: ScoreOptions | None = None,
    reading: ReadOptions | None = None,
) -> Scores:
    """`pagerank`, `hits`, `indegree`, `td-indegree`, `linking-domains` or `harmonic`.

    `reading` gives the encoding of side files. A store keeps scores that use no side file.
    """
    return scoring.score(graph, name, scoring.with_files_read(options or ScoreOptions(), reading))
