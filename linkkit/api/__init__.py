"""linkkit as a library. The command line calls nothing else.

>>> from linkkit import api
>>> graph = api.load("sample_graphs/tiny.tsv")
>>> api.score(graph, "pagerank").to_table(limit=1)["node"].to_pylist()
['http://a.example/']

Nothing here prints or exits: failures raise `LinkkitError`, and warnings go to the `linkkit` logger.
"""

from linkkit.api.graphs import build, export, info, load, save_matrix
from linkkit.api.scores import Scores, score
from linkkit.api.selection import Explanation, Selection, domain_table, explain, report, select
from linkkit.api.sources import Source, open_source
from linkkit.api.stores import compact, ingest, undo, verify
from linkkit.errors import LinkkitError
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions
from linkkit.rank import ScoreOptions
from linkkit.resources import limits
from linkkit.select import SelectOptions

__all__ = [
    "Explanation", "Graph", "GraphOptions", "LinkkitError", "ReadOptions", "ScoreOptions", "Scores",
    "SelectOptions", "Selection", "Source", "build", "compact", "domain_table", "explain", "export", "info",
    "ingest", "limits", "load", "open_source", "report", "save_matrix", "score", "select", "undo", "verify",
]  # fmt: skip
