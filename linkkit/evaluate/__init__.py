"""Judging selections by clicks, judgments and stability. Only the options are imported here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from linkkit.errors import UsageError
from linkkit.options import SideFile, StrPath

DEPTH = 10
GAINS = (0.0, 3.0, 7.0, 15.0, 31.0)

QueryFile = StrPath | Iterable[tuple[str, str, float]] | Any
"""A file of a query, a page and a number on each row. From Python it may be those rows, or a table."""


@dataclass(frozen=True)
class JudgeOptions:
    """Each field is the option of that name in `linkkit evaluate`."""

    judgments: QueryFile | None = None
    clicks: SideFile | None = None
    k: int = DEPTH
    gains: tuple[float, ...] | None = None
    """The gain of each grade, from 0. By default they are `GAINS` or, for a run, the grades themselves."""

    def check(self, has_run: bool = False) -> None:
        if self.k < 1:
            raise UsageError(f"`k` must be at least 1, not {self.k}")
        if self.gains is not None and not (any(self.gains) and all(0 <= x < math.inf for x in self.gains)):
            raise UsageError("`gains` must be finite and not negative, and one must be above 0")
        if self.judgments is None and (self.gains is not None or (self.k != DEPTH and not has_run)):
            raise UsageError("`k` and `gains` are used only with `judgments=FILE`")

    def check_for_learning(self) -> None:
        if (self.clicks is None) == (self.judgments is None):
            raise UsageError("learning needs either `clicks=FILE` or `judgments=FILE`, and not both")
