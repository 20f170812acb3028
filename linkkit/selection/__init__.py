"""Choosing what to crawl next: a policy's order, walked under caps. Only the options are imported here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, get_args

from linkkit.errors import UsageError
from linkkit.options import Listing, StrPath
from linkkit.rank import SCORES, ScoreOptions

if TYPE_CHECKING:
    from linkkit._runtime.arrays import Floats
    from linkkit.graph import Graph

POLICIES = (*SCORES, "bfs", "random", "hybrid", "scores", "learned")
CapBy = Literal["linking-domains", "clicked-urls", "pagerank", "harmonic"]
TieBreak = Literal["pagerank", "random"]
Scorer = Callable[["Graph"], "Floats"]
_COUNTS = ("n", "domain_cap", "host_cap", "cap_floor", "cap_scale", "td_min")


@dataclass(frozen=True)
class SelectOptions:
    """Each field is the option of that name in `linkkit select`."""

    policy: str = "pagerank"
    n: int | None = None
    scoring: ScoreOptions = field(default_factory=ScoreOptions)
    """Its seeds also start `bfs`."""
    td_min: float = 2
    scores: Listing | None = None
    model: StrPath | Scorer | None = None
    features: StrPath | None = None
    tie_break: TieBreak = "pagerank"
    random_seed: int = 0

    domain_cap: int | None = None
    host_cap: int | None = None
    cap_by: CapBy | None = None
    cap_floor: int = 10
    cap_scale: float = 10
    clicks: Listing | None = None
    caps: Listing | None = None

    exclude: tuple[Listing, ...] = ()
    """Any number of files or lists, as in `("spam.txt", ["example.com"])`."""
    allow_hosts: tuple[str, ...] = ()
    unfetched: bool = False
    retry_after: timedelta = timedelta(days=1)
    refetch_after: timedelta | None = None
    now: datetime | None = None
    """The moment from which the two above count back; None is the present."""

    def check(self) -> None:
        """Refuse options that are out of range, lack a file that they need, or would be ignored."""
        for name, choices in (
            ("policy", POLICIES),
            ("cap_by", (None, *get_args(CapBy))),
            ("tie_break", get_args(TieBreak)),
        ):
            if getattr(self, name) not in choices:
                raise UsageError(f"{name} cannot be {getattr(self, name)!r}; choose from {choices}")
        if isinstance(self.exclude, str) or isinstance(self.allow_hosts, str):
            raise UsageError("exclude and allow_hosts take tuples, such as ('spam.txt',)")
        if negative := [name for name in _COUNTS if (getattr(self, name) or 0) < 0]:
            raise UsageError(f"{negative[0]} cannot be negative")
        _need_each_other("--policy scores", self.policy == "scores", "--scores FILE", self.scores)
        _need_each_other("--policy learned", self.policy == "learned", "--model FILE", self.model)
        _need_each_other("--cap-by clicked-urls", self.cap_by == "clicked-urls", "--clicks FILE", self.clicks)
        if self.features is not None and self.model is None:
            raise UsageError("--features is used only with --model")
        if self.policy == "bfs" and self.scoring.seeds is None:
            raise UsageError("--policy bfs needs --seeds FILE")
        if self.cap_by in ("pagerank", "harmonic") and self.n is None:
            raise UsageError(f"--cap-by {self.cap_by} shares a budget among domains, so it needs -n")


def _need_each_other(choice: str, chosen: bool, option: str, value: object) -> None:
    if chosen and value is None:
        raise UsageError(f"{choice} needs {option}")
    if value is not None and not chosen:
        raise UsageError(f"{option} is used only with {choice}")
