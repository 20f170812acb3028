"""A policy fitted to clicks or judgments: a weighted sum of signals. Only the options are imported here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from linkkit.errors import UsageError
from linkkit.options import ReadOptions, StrPath

if TYPE_CHECKING:
    from linkkit.evaluate.learn.model import SavedPolicy

URL_DEPTH = "url-depth"
BUILT_IN = ("pagerank", "hits", "indegree", "td-indegree", "linking-domains", "harmonic", URL_DEPTH)
HOLDOUT = 0.3


@dataclass(frozen=True)
class LearnOptions:
    """Each field is the option of that name in `linkkit learn`."""

    features: StrPath | None = None
    signals: tuple[str, ...] = ()
    """Which of `BUILT_IN` to blend; with none, all that suit the graph."""
    holdout: float = HOLDOUT
    n: int | None = None
    """The size of crawl at which quality is measured; by default, a tenth of the graph."""
    random_seed: int = 0

    def check(self) -> None:
        if unknown := [name for name in self.signals if name not in BUILT_IN]:
            raise UsageError(f"there is no signal '{unknown[0]}'; choose from {', '.join(BUILT_IN)}")
        if not 0 <= self.holdout < 1:
            raise UsageError("`holdout` must leave some pages to learn from; give a share under 100%")
        if self.n is not None and self.n < 1:
            raise UsageError("`n` must be at least 1")


def load_scorer(model: StrPath, features: StrPath | None, reading: ReadOptions) -> "SavedPolicy":
    """A saved model as a function from a graph to its nodes' scores."""
    from linkkit.evaluate.learn.model import SavedPolicy

    return SavedPolicy.load(model, features, reading)
