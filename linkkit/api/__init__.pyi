"""What `linkkit.api` exports, and where each name comes from."""

from linkkit._runtime.files import transaction
from linkkit._runtime.resources import limits
from linkkit.api.auditing import audit, pages
from linkkit.api.comparing import compare
from linkkit.api.compiling import compile_kernels
from linkkit.api.compression import check_compressed_path, compress
from linkkit.api.crawling import crawl
from linkkit.api.forgetting import forget
from linkkit.api.graphs import build, info, load
from linkkit.api.monitoring import Status, status
from linkkit.api.private import private_demo, private_hits, private_keygen, private_pagerank
from linkkit.api.queries import LinkIndex, links, related
from linkkit.api.responses import read_response
from linkkit.api.scores import score
from linkkit.api.selection import as_crawled, frontier, select, with_files_read
from linkkit.api.simulating import require_plots, save_rounds, simulate, study_page
from linkkit.api.sources import Source, open_source
from linkkit.api.stores import compact, ingest, repair, undo, verify
from linkkit.audit.findings import Finding
from linkkit.audit.pages import Pages
from linkkit.audit.result import Audit
from linkkit.compress import CompressOptions
from linkkit.errors import (
    InputError,
    LinkkitError,
    NoRowsError,
    NotConvergedError,
    StoreBusyError,
    StoreDamagedError,
    UsageError,
)
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.compare import evaluate
from linkkit.evaluate.learn import LearnOptions
from linkkit.evaluate.learn.reranking import RunTraining, learn_to_rerank, rerank
from linkkit.evaluate.learn.training import Training, learn, save_model
from linkkit.evaluate.runs import write_run
from linkkit.evaluate.simulate import Plan
from linkkit.evaluate.simulate.study import Study
from linkkit.evaluate.stability import Stability, stability
from linkkit.fetch import CrawlOptions, Tally
from linkkit.generate import GeneratedCrawl, generate
from linkkit.graph import Adjacency, FetchState, Flag, Graph, Groups, Merge, Nodes, TriedUrls
from linkkit.options import GraphOptions, ReadOptions
from linkkit.rank import ScoreOptions
from linkkit.rank.comparison import Comparison
from linkkit.rank.scoring import Scores
from linkkit.selection import SelectOptions
from linkkit.selection.domains import domain_table
from linkkit.selection.explain import Explanation, explain
from linkkit.selection.frontier import Frontier
from linkkit.selection.report import report
from linkkit.selection.result import Selection
from linkkit.selection.selection import robots_to_fetch
from linkkit.store.forgetting import Forgotten
from linkkit.store.manifest import Ingest
from linkkit.structure.components import bow_tie, components
from linkkit.structure.degree_plot import check_plot_path, plot_degrees
from linkkit.structure.degrees import PowerLaw, degrees, fit_degrees
from linkkit.structure.triangles import total_triangles, triangles
from linkkit.writers import Stream, save_table
from linkkit.writers.graphs import export, save_graphml, save_matrix, write_graphml

__all__ = [
    "Adjacency", "Audit", "Comparison", "CompressOptions", "CrawlOptions", "Explanation", "FetchState",
    "Finding", "Flag", "Forgotten", "Frontier", "GeneratedCrawl", "Graph", "GraphOptions", "Groups", "Ingest",
    "InputError", "JudgeOptions", "LearnOptions", "LinkIndex", "LinkkitError", "Merge", "NoRowsError",
    "Nodes", "NotConvergedError", "Pages", "Plan", "PowerLaw", "ReadOptions", "RunTraining", "ScoreOptions",
    "Scores", "SelectOptions", "Selection", "Source", "Stability", "Status", "StoreBusyError",
    "StoreDamagedError", "Stream", "Study", "Tally", "Training", "TriedUrls", "UsageError", "as_crawled",
    "audit", "bow_tie", "build", "check_compressed_path", "check_plot_path", "compact", "compare",
    "compile_kernels", "components", "compress", "crawl", "degrees", "domain_table", "evaluate", "explain",
    "export", "fit_degrees", "forget", "frontier", "generate", "info", "ingest", "learn", "learn_to_rerank",
    "limits", "links", "load", "open_source", "pages", "plot_degrees", "private_demo", "private_hits",
    "private_keygen", "private_pagerank", "read_response", "related", "repair", "report", "require_plots",
    "rerank", "robots_to_fetch", "save_graphml", "save_matrix", "save_model", "save_rounds", "save_table",
    "score", "select", "simulate", "stability", "status", "study_page", "total_triangles", "transaction",
    "triangles", "undo", "verify", "with_files_read", "write_graphml", "write_run",
]  # fmt: skip
