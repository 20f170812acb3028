"""Fetch times."""

import re
import time
from datetime import UTC, datetime, timedelta

from linkkit.readers.fields.cells import shown

AHEAD = "is more than a day in the future"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DIGITS = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
_NAMED_ZONE = re.compile(r" ?(?:UTC|GMT|z)$")


def parse_time(text: str) -> int:
    """Milliseconds since the epoch, or a ValueError that says why not.

    ISO 8601, in UTC unless it says; 8 or 14 digits are a calendar date, 10 seconds and 13 milliseconds.
    """
    try:
        moment = _milliseconds(text.strip())
    except (ValueError, OverflowError):
        raise ValueError(
            f"{shown(text)} is not a time: write ISO 8601 (2024-01-31T12:00:00Z), 8 or 14 digits of a date, "
            "or epoch seconds or milliseconds"
        ) from None
    if moment > latest_time():
        raise ValueError(f"{shown(text)} {AHEAD}")
    return moment


def latest_time() -> int:
    """The last time that a fetch can claim, allowing for a wrong clock or zone."""
    return int((time.time() + 86_400) * 1000)


def _milliseconds(text: str) -> int:
    if number := _DIGITS.fullmatch(text):
        digits, fraction = number[1], number[2] or ""
        if len(digits) == 10:
            return int(digits + fraction[:3].ljust(3, "0"))
        if len(digits) == 13:
            return int(digits)
        if len(digits) not in (8, 14) or fraction.strip("0"):
            raise ValueError(text)
        text = f"{digits[:8]}T{digits[8:] or '00'}"
    moment = datetime.fromisoformat(_NAMED_ZONE.sub("Z", text))
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND
