"""Judging selections by clicks, judgments and stability. Only the options are imported here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from linkkit.errors import UsageError
from linkkit.options import SideFile, StrPath

DEPTH = 10
GAINS = (0.0, 3.0, 7.0, 15.0, 31.0)

JudgmentsFile = StrPath | Iterable[tuple[str, str, int]]
"""A file of judgments or, from Python, its rows: query, page and grade."""


@dataclass(frozen=True)
class JudgeOptions:
    """Each field is the option of that name in `linkkit evaluate`."""

    judgments: JudgmentsFile | None = None
    clicks: SideFile | None = None
    k: int = DEPTH
    gains: tuple[float, ...] = GAINS
    """The gain of each grade, from 0."""

    def check(self) -> None:
        if self.k < 1:
            raise UsageError(f"`k` must be at least 1, not {self.k}")
        if not any(self.gains) or not all(0 <= gain < math.inf for gain in self.gains):
            raise UsageError("`gains` must be finite and not negative, and one must be above 0")
        if self.judgments is None and (self.k, tuple(self.gains)) != (DEPTH, GAINS):
            raise UsageError("`k` and `gains` are used only with `judgments=FILE`")
