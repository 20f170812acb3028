"""The host table: a row for each host, with how often and how soon it may be asked again.

Back-off works like TCP's congestion control, with one night as the round trip. A host's allowance falls
to about what it managed on the last night that it failed, and grows again with each answer since.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Floats, Ints
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import Answer, means
from linkkit.crawl.robots import RobotsFiles
from linkkit.crawl.urls import UrlTable
from linkkit.crawl.waits import MONTH
from linkkit.graph import NO_TIME, FetchState, Flag

_NO_NIGHT = 2 * NO_TIME
_FAILED_SHARE, _FAILURES = 0.3, 3
"""Any site has a few broken pages, so a host is slowed only if this share and this number of tries failed."""
_RECOVERY = 3
"""A host is well again once it has given this many times the answers that it gave on its bad night."""


class BackOff(NamedTuple):
    """An entry for each host that is slowed."""

    hosts: Ints
    tries: Ints
    """The tries of its last bad night."""
    failures: Ints
    allowance: Ints
    """The most URLs that it may have in the next list."""


@dataclass(frozen=True)
class HostTable:
    """Its rows are those of `urls.hosts`."""

    urls: UrlTable
    robots: RobotsFiles
    """A host has a file for each of its schemes and ports."""

    @cached_property
    def delays(self) -> Floats:
        """The longest Crawl-delay in any robots.txt of each host, in seconds."""
        hosts, stated = self.urls.hosts, self.robots.delays()
        if not stated.any():
            return np.zeros(len(hosts))
        return greatest_in_groups(
            hosts.ids, np.append(stated, 0)[self.robots.of_rows(self.urls)], len(hosts), 0
        )

    @cached_property
    def paused_until(self) -> Ints:
        """The time that each host's Retry-After named, unless it has served a page since it said that."""
        state, hosts = self.urls.state, self.urls.hosts
        last_served = greatest_in_groups(hosts.ids, state.last_fetched, len(hosts), NO_TIME)
        rows = np.flatnonzero(state.retry_at != NO_TIME)
        rows = rows[
            _is_overloaded(state.take(rows)) & (state.last_tried[rows] >= last_served[hosts.ids[rows]])
        ]
        return greatest_in_groups(hosts.ids[rows], state.retry_at[rows], len(hosts), NO_TIME)

    @cached_property
    def back_off(self) -> BackOff:
        urls = self.urls
        failed = np.flatnonzero(urls.state.failures[: len(urls.nodes)])
        if urls.nodes.kind == "name" or not len(failed := failed[_is_overloaded(urls.state.take(failed))]):
            return BackOff(*np.zeros((4, 0), np.int64))
        hosts = urls.nodes.hosts.ids
        bad_night = greatest_in_groups(
            hosts[failed], urls.state.take(failed).nights(), len(urls.hosts), _NO_NIGHT
        )

        rows = np.flatnonzero((bad_night > _NO_NIGHT)[hosts] & urls.state.has(Flag.TRIED)[: len(hosts)])
        failing, places = np.unique(hosts[rows], return_inverse=True)
        state = urls.state.take(rows)
        has_failed, age = _is_overloaded(state), bad_night[hosts[rows]] - state.nights()
        that_night = age == 0

        def count(which: Bools) -> Ints:
            return np.bincount(places[which], minlength=len(failing))

        failures, answers = count(has_failed & that_night), count(~has_failed & that_night)
        since = count(age < 0)
        asked_to_slow = count(that_night & means(state.status, Answer.SLOW_DOWN)) > 0
        mostly_failed = (failures >= _FAILURES) & (failures >= _FAILED_SHARE * (failures + answers))
        is_silent = (count(has_failed & (age <= MONTH)) >= _FAILURES) | (count(state.has(Flag.ANSWERED)) == 0)
        has_recovered = since > _RECOVERY * answers
        is_slowed = (asked_to_slow | mostly_failed | (is_silent & (answers == 0))) & ~has_recovered
        allowance = np.maximum(answers + failures // 4 + since // 2, 1)
        return BackOff(*(column[is_slowed] for column in (failing, failures + answers, failures, allowance)))

    def slowed(self) -> pa.Table:
        """`host`, the `tries` and `failures` of its last bad night, and its `allowance` in the next list."""
        hosts, *columns = self.back_off
        names = self.urls.hosts.names.take(hosts) if len(hosts) else self.urls.nodes.names[:0]
        return pa.table([names, *columns], ["host", *BackOff._fields[1:]]).sort_by("host")


def _is_overloaded(state: FetchState) -> Bools:
    return np.asarray((state.failures > 0) & means(state.status, Answer.OVERLOAD))
