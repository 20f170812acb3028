"""The types of option values: quantities with units, counts and paths."""

import math
import os
from collections.abc import Callable
from typing import Any

import click

from linkkit._runtime.quantities import parse_duration, parse_share, parse_size, parse_time


class Parsed(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


class FiniteRange(click.FloatRange):
    """A range of floats that refuses NaN, which click's own lets through."""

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


SIZE = Parsed("size", parse_size)
DURATION = Parsed("duration", parse_duration)
SHARE = Parsed("share", parse_share)
TIME = Parsed("time", parse_time)
NODE = Parsed("node", lambda text: os.fsencode(text).decode(errors="replace").strip())
"""A node's name. An argument may hold any bytes, and those that are not UTF-8 can name no node."""
COUNT = _Count(0, 2**62)
POSITIVE = click.IntRange(1)
AMOUNT = FiniteRange(0)
FILE = click.Path(readable=False, allow_dash=True)
"""A path that click does not check, so that a missing file is bad input (exit 1) and not bad usage (2)."""
BASENAME = click.Path(readable=False)
"""What some files' names start with. It is itself neither an input nor an output."""
