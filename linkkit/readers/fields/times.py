"""Fetch times: ISO 8601, bare digits, and whatever else dateutil can read as a whole date."""

import re
import time
from datetime import UTC, datetime, timedelta

from linkkit.readers.fields.redaction import shown

AHEAD = "is more than a day in the future"
YEAR_LAST = r"^\D*(\d\d?)[-./] ?(\d\d?)[-./] ?(?:\d\d){1,2}(?:\D|$)"
"""A date in digits whose first two parts are the day and the month, in one order or the other."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_MAX_CHARACTERS = 100
_DIGITS = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
# dateutil gives `GMT+0100` the opposite sign, as POSIX does. Browsers and logs mean an hour east.
_AROUND_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)| \([\w ]+\)$")
# The zone names of RFC 5322, in hours from UTC. Others, such as IST, name several zones.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


class DoubtfulDateError(ValueError):
    """A date such as `01/02/2024`, where nothing shows whether the day or the month comes first."""

    def __init__(self, text: str) -> None:
        super().__init__(f"{shown(text)} could have the day or the month first")


def parse_time(text: str, day_first: bool | None = None) -> int:
    """Milliseconds since the epoch, or a ValueError that says why not.

    A time is in UTC unless it gives a zone. 8 or 14 digits are a date, 10 seconds and 13 milliseconds.
    """
    try:
        moment = _milliseconds(text.strip(), day_first)
    except DoubtfulDateError:
        raise
    except (ValueError, ArithmeticError):
        raise ValueError(
            f"{shown(text)} is not a time: write a whole date (2024-01-31T12:00:00Z), "
            "or epoch seconds or milliseconds"
        ) from None
    if moment > latest_time():
        raise ValueError(f"{shown(text)} {AHEAD}")
    return moment


def latest_time() -> int:
    """The last time that a fetch can claim, allowing for a wrong clock or zone."""
    return int((time.time() + 86_400) * 1000)


def shows_day_first(text: str) -> bool | None:
    """Whether a date has its day before its month; None if it does not show."""
    date = re.match(YEAR_LAST, text)
    if date is None or (int(date[1]) > 12) == (int(date[2]) > 12):
        return None
    return int(date[1]) > 12


def _milliseconds(text: str, day_first: bool | None) -> int:
    if number := _DIGITS.fullmatch(text):
        digits, fraction = number[1], number[2] or ""
        if len(digits) == 10:
            return int(digits + fraction[:3].ljust(3, "0"))
        if len(digits) == 13:
            return int(digits)
        if len(digits) not in (8, 14) or fraction.strip("0"):
            raise ValueError(text)
        text = f"{digits[:8]}T{digits[8:] or '00'}"
    try:
        moment = datetime.fromisoformat(text)  # a hundred times as fast as dateutil, on the usual form
    except ValueError:
        moment = _written_date(text, day_first)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def _written_date(text: str, day_first: bool | None) -> datetime:
    from dateutil.parser import parse

    if len(text) > _MAX_CHARACTERS:
        raise ValueError(text)
    own, date = shows_day_first(text), re.match(YEAR_LAST, text)
    if date and own is None and day_first is None and int(date[1]) != int(date[2]) and int(date[1]) <= 12:
        raise DoubtfulDateError(text)
    if None not in (own, day_first) and own != day_first:
        raise ValueError(text)
    text, day_first = _AROUND_OFFSET.sub("", text), bool(date and (day_first or own))
    # dateutil takes any missing part from the default, so two defaults agree only on a whole date.
    first, second = (
        parse(text, default=default, dayfirst=day_first, tzinfos=_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError(text)
    return first


def _offset(zone: str | None, seconds: int | None) -> int:
    if seconds is None and zone and zone not in _ZONES:
        raise ValueError(zone)
    return 3600 * _ZONES.get(zone or "", 0) if seconds is None else seconds
