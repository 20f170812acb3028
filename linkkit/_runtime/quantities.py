"""Sizes, durations, shares and times as people write them. Each parser raises ValueError with an example."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

_SMALLEST_SIZE = 1 << 20
# About 3,000 years, which still fits in a timedelta and in 64 bits of milliseconds.
_MOST_SECONDS = 1e11
# Each unit is a pattern, with the number that it multiplies by.
_BYTES = {"b?": 1, **{f"{unit}(i?b)?": 1024**power for power, unit in enumerate("kmgt", 1)}}
_SECONDS = {"s": 1, "m|min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SHARES = {"": 1, "%": 0.01}


def parse_size(text: str) -> int:
    """A memory budget in bytes."""
    size = int(_amount(text, _BYTES, "a size, such as 500M or 4G"))
    if size < _SMALLEST_SIZE:
        raise ValueError(f"{text!r} is only {size:,} bytes; give a unit, such as 500M or 4G")
    return size


def parse_duration(text: str) -> timedelta:
    seconds = 0 if text == "0" else _amount(text, _SECONDS, "a duration, such as 90s, 30m, 12h, 7d or 2w")
    return timedelta(seconds=min(seconds, _MOST_SECONDS))


def parse_share(text: str) -> float:
    share = _amount(text, _SHARES, "a share, such as 5% or 0.05")
    if share > 1:
        raise ValueError(f"{text!r} is more than the whole; write a share as 5% or 0.05")
    return share


def parse_time(text: str) -> datetime:
    """ISO 8601, or ten digits of epoch seconds."""
    try:
        if re.fullmatch(r"\d{10}", text.strip()):
            return datetime.fromtimestamp(int(text), UTC)
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a time, such as 2026-03-13T02:00Z or epoch seconds") from None


def _amount(text: str, units: Mapping[str, float], expected: str) -> float:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?|\.\d+) *([a-z%]*)", text.strip().lower())
    for pattern, scale in units.items():
        if match and re.fullmatch(pattern, match[2]):
            return float(match[1]) * scale
    raise ValueError(f"{text!r} is not {expected}")
