"""Choosing what to crawl next. This module has only the options, so that importing it loads no numpy."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Literal, get_args

from linkkit.errors import UsageError
from linkkit.options import SideFile, StrPath
from linkkit.rank import SCORES, ScoreOptions

if TYPE_CHECKING:
    from linkkit._runtime.arrays import Floats
    from linkkit.graph import Graph

POLICIES = (
    *(name for name, score in SCORES.items() if score.is_policy),
    "bfs",
    "random",
    "hybrid",
    "scores",
    "learned",
)
CapBy = Literal["linking-domains", "clicked-urls", "pagerank", "harmonic"]
TieBreak = Literal["pagerank", "random"]
Scorer = Callable[["Graph"], "Floats"]
_COUNTS = ("n", "domain_cap", "host_cap", "cap_floor", "cap_scale", "td_min", "max_depth", "domain_quota")


@dataclass(frozen=True)
class SelectOptions:
    """Each field is the option of that name in `linkkit select`."""

    policy: str = "pagerank"
    n: int | None = None
    scoring: ScoreOptions = field(default_factory=ScoreOptions)
    """Its seeds also start `bfs`."""
    td_min: float = 2
    scores: SideFile | None = None
    model: StrPath | Scorer | None = None
    features: StrPath | None = None
    tie_break: TieBreak = "pagerank"
    random_seed: int = 0

    domain_cap: int | None = None
    host_cap: int | None = None
    cap_by: CapBy | None = None
    cap_floor: int = 10
    cap_scale: float = 10
    clicks: SideFile | None = None
    caps: SideFile | None = None
    domain_quota: int | None = None

    include: tuple[SideFile, ...] = ()
    exclude: tuple[SideFile, ...] = ()
    """Any number of files or lists, as in `("spam.txt", ["example.com"])`."""
    allow_hosts: tuple[str, ...] = ()
    max_depth: int | None = None
    user_agent: str = "*"

    unfetched: bool = False
    refresh: float | None = None
    """The share of `n`, from 0 to 1, that goes to refetches."""
    refetch_after: timedelta | None = None
    retry_after: timedelta = timedelta(days=1)
    keep_assets: bool = False
    require_robots: bool = False
    now: datetime | None = None
    """The moment at which the list will be used; None is the present. With no time zone, it is in UTC."""

    interleave: bool = False

    @property
    def is_fetch_list(self) -> bool:
        """Whether the selection is for a crawler's next run, and so depends on what was tried before."""
        return self.unfetched or self.refetches

    @property
    def refetches(self) -> bool:
        return self.refresh is not None or self.refetch_after is not None

    def at_present(self) -> "SelectOptions":
        """The same options with `now` fixed, so that every rule sees the same moment."""
        now = self.now or datetime.now(UTC)
        return replace(self, now=now.replace(tzinfo=now.tzinfo or UTC))

    @property
    def now_ms(self) -> int:
        """`now` in milliseconds since the epoch, as a store keeps its times."""
        return round((self.now or datetime.now(UTC)).timestamp() * 1000)

    def check(self) -> None:
        """Refuse options that are out of range, lack a file that they need, or would be ignored."""
        for name, choices in (
            ("policy", POLICIES),
            ("cap_by", (None, *get_args(CapBy))),
            ("tie_break", get_args(TieBreak)),
        ):
            if getattr(self, name) not in choices:
                raise UsageError(f"`{name}` cannot be {getattr(self, name)!r}; choose from {choices}")
        for name in ("include", "exclude", "allow_hosts"):
            if isinstance(getattr(self, name), str):
                raise UsageError(f"`{name}` takes a tuple, such as ({getattr(self, name)!r},)")
        if negative := [name for name in _COUNTS if (getattr(self, name) or 0) < 0]:
            raise UsageError(f"`{negative[0]}` cannot be negative")
        _need_each_other("`policy='scores'`", self.policy == "scores", "`scores=FILE`", self.scores)
        _need_each_other("`policy='learned'`", self.policy == "learned", "`model=FILE`", self.model)
        _need_each_other(
            "`cap_by='clicked-urls'`", self.cap_by == "clicked-urls", "`clicks=FILE`", self.clicks
        )
        if self.features is not None and self.model is None:
            raise UsageError("`features` is used only with `model`")
        if self.scoring.root is not None:
            raise UsageError("`root` narrows the graph for `hits` alone, and is not used in a selection")
        if self.policy == "bfs" and self.scoring.seeds is None:
            raise UsageError("`policy='bfs'` needs `seeds=FILE`")
        if self.cap_by in ("pagerank", "harmonic") and self.n is None:
            raise UsageError(f"`cap_by={self.cap_by!r}` shares a budget among domains, so it needs `n`")
        self._check_fetch_list()

    def _check_fetch_list(self) -> None:
        if self.refresh is not None and (isinstance(self.refresh, str) or not 0 <= self.refresh <= 1):
            raise UsageError(f"`refresh` is a share from 0 to 1, not {self.refresh!r}")
        if self.refresh is not None and self.n is None:
            raise UsageError("`refresh` is a share of the budget, so it needs `n`")
        for name in ("keep_assets", "require_robots"):
            if getattr(self, name) and not self.is_fetch_list:
                raise UsageError(
                    f"`{name}` is for fetch lists; add `unfetched`, `refresh` or `refetch_after`"
                )


def _need_each_other(choice: str, chosen: bool, option: str, value: object) -> None:
    if chosen and value is None:
        raise UsageError(f"{choice} needs {option}")
    if value is not None and not chosen:
        raise UsageError(f"{option} is used only with {choice}")
