"""The types of option values: quantities with units, counts and paths."""

import math
import re
from datetime import timedelta
from typing import Any

import click

_SMALLEST_BUDGET = 1 << 20


class _Quantity(click.ParamType):  # type: ignore[type-arg]
    units: tuple[tuple[str, float], ...]
    example: str

    def amount(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?|\.\d+) *([a-z%]*)", str(value).strip().lower())
        for pattern, scale in self.units:
            if match and re.fullmatch(pattern, match[2]):
                return float(match[1]) * scale
        self.fail(f"{value!r} is not a {self.name}, such as {self.example}.", param, ctx)


class _Size(_Quantity):
    name = "size"
    example = "500M or 4G"
    units = (("b?", 1), *((f"{unit}(i?b)?", 1024**power) for power, unit in enumerate("kmgt", 1)))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        size = int(self.amount(value, param, ctx))
        if size < _SMALLEST_BUDGET:
            self.fail(f"{value!r} is only {size:,} bytes; give a unit, such as {self.example}.", param, ctx)
        return size


class _Duration(_Quantity):
    name = "duration"
    example = "90s, 30m, 12h, 7d or 2w"
    units = (("s", 1), ("m|min", 60), ("h", 3600), ("d", 86400), ("w", 7 * 86400))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        if isinstance(value, timedelta):
            return value
        seconds = 0 if value == "0" else self.amount(value, param, ctx)
        return timedelta(seconds=min(seconds, 1e11))


class _Share(_Quantity):
    name = "share"
    example = "5% or 0.05"
    units = (("", 1), ("%", 0.01))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        share = self.amount(value, param, ctx)
        if share > 1:
            self.fail(f"{value!r} is more than the whole; write a share as {self.example}.", param, ctx)
        return share


class FiniteRange(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number


class _Count(click.IntRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter:
            self.fail(f"{value!r} is not a count, such as 0 or 100.", param, ctx)


SIZE, DURATION, SHARE = _Size(), _Duration(), _Share()
COUNT = _Count(0, 2**62)
FILE = click.Path(readable=False, allow_dash=True)
"""Completes as a path. The library checks it, so that a missing file is bad input and not bad usage."""
BASENAME = click.Path(readable=False)
"""What some files' names start with. It is itself neither an input nor an output."""
