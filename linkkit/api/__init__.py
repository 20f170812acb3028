"""linkkit as a library. The command line calls nothing else.

>>> from linkkit import api
>>> graph = api.load("sample_graphs/tiny.tsv")
>>> api.score(graph, "pagerank").to_table(limit=1)["node"].to_pylist()
['http://a.example/']

Nothing here prints or exits: failures raise `LinkkitError`, and warnings go to the `linkkit` logger.
"""

from linkkit._runtime.resources import limits
from linkkit.api.compression import CompressOptions, compress
from linkkit.api.generating import generate
from linkkit.api.graphs import build, export, info, load, save_matrix
from linkkit.api.judging import (
    JudgeOptions,
    Plan,
    Stability,
    Study,
    evaluate,
    save_rounds,
    simulate,
    stability,
    study_page,
)
from linkkit.api.learning import LearnOptions, Lesson, learn, save_model
from linkkit.api.private import private_demo, private_hits, private_keygen, private_pagerank
from linkkit.api.queries import LinkIndex, links
from linkkit.api.scores import Scores, score
from linkkit.api.selection import (
    Explanation,
    Selection,
    domain_table,
    explain,
    report,
    select,
    with_files_read,
)
from linkkit.api.sources import Source, open_source
from linkkit.api.stores import compact, ingest, undo, verify
from linkkit.api.structure import (
    PowerLaw,
    components,
    degrees,
    fit_degrees,
    plot_degrees,
    total_triangles,
    triangles,
)
from linkkit.errors import LinkkitError
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions
from linkkit.rank import ScoreOptions
from linkkit.selection import SelectOptions

__all__ = [
    "CompressOptions", "Explanation", "Graph", "GraphOptions", "JudgeOptions", "LearnOptions", "Lesson",
    "LinkIndex", "LinkkitError", "Plan", "PowerLaw", "ReadOptions", "ScoreOptions", "Scores",
    "SelectOptions", "Selection", "Source", "Stability", "Study", "build", "compact", "components",
    "compress", "degrees", "domain_table", "evaluate", "explain", "export", "fit_degrees", "generate",
    "info", "ingest", "learn", "limits", "links", "load", "open_source", "plot_degrees",
    "private_demo", "private_hits", "private_keygen", "private_pagerank", "report",
    "save_matrix", "save_model", "save_rounds", "score", "select", "simulate", "stability", "study_page",
    "total_triangles", "triangles", "undo", "verify",
    "with_files_read",
]  # fmt: skip
