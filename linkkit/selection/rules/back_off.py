"""A smaller share for hosts that answer 429 or 5xx, or not at all.

This works like TCP's congestion control, with one night as the round trip. A host's allowance falls to about
what it managed on the last night that it failed, and grows again with each answer since. Only the order of
tries matters, and not how much time has passed.
"""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.graph import NO_TIME, FetchState, Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap, limits_by_name
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import DAY, HOUR

_NIGHT = 12 * HOUR
"""Without a fetch list, the tries within this time of the last failure count as one night's."""
_FAILED_SHARE, _FAILURES = 0.3, 3
"""A host is slowed only if at least this share and this number of a night's tries failed."""
_COUNTS = ("failures", "refusals", "unanswered", "answers", "answers_since", "answers_ever")
_SCHEMA = pa.schema(
    {"host": pa.large_string(), **dict.fromkeys(("tries", "failures", "allowance"), pa.int64())}
)


class BackOff(Rule):
    reason = "back_off"
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self.hosts = slowed_hosts(whole)

    def cap(self, batch: Graph, candidates: Bools) -> Cap | None:
        if not len(self.hosts):
            return None
        hosts, allowances = batch.nodes.hosts, to_numpy(self.hosts["allowance"])
        limits = limits_by_name(hosts, self.hosts["host"].combine_chunks(), allowances)
        return Cap(self.reason, "host", hosts, limits)

    def explain(self, graph: Graph, node: int) -> str:
        host = graph.nodes.hosts.names[graph.nodes.hosts.ids[node]]
        (row,) = self.hosts.filter(pc.equal(self.hosts["host"], host)).to_pylist()
        return (
            f"{host} answered 429, 5xx or nothing to {row['failures']:,} of {row['tries']:,} tries on its "
            f"last bad night, so it gets {row['allowance']:,} a list until it recovers"
        )


def slowed_hosts(whole: WholeGraph) -> pa.Table:
    """`host`, the `tries` and `failures` of its last bad night, and its `allowance` in the next list."""
    failed = whole.gather(_failed_tries)
    if not len(failed):
        return _SCHEMA.empty_table()
    failing = failed.group_by("host").aggregate([("night", "max"), ("listed", "max")])
    tallies = whole.gather(partial(_tally, failing=failing))
    sums = tallies.group_by("host").aggregate([(name, "sum") for name in _COUNTS]).sort_by("host")
    failures, refusals, unanswered, answers, since, ever = (to_numpy(sums[f"{name}_sum"]) for name in _COUNTS)
    mostly_failed = (failures >= _FAILURES) & (failures >= _FAILED_SHARE * (failures + answers))
    is_down = (answers == 0) & ((unanswered >= _FAILURES) | (ever == 0))
    has_recovered = since > 3 * answers
    table = pa.table(
        {
            "host": sums["host"],
            "tries": failures + answers,
            "failures": failures,
            "allowance": np.maximum(answers + failures // 4 + since // 2, 1),
        }
    )
    return table.filter(((refusals > 0) | mostly_failed | is_down) & ~has_recovered)


def _has_failed(state: FetchState) -> Bools:
    """Which URLs last failed in a way that suggests overload. A 401 or a 403 is retried, but does not."""
    return np.asarray(
        (state.failures > 0) & ((state.status <= 0) | (state.status == 429) | (state.status >= 500))
    )


def _nights(state: FetchState) -> tuple[Ints, Bools]:
    """The time of the fetch list that each last try came from or, if there was none, of the try itself."""
    was_listed = (state.listed_at != NO_TIME) & (state.last_tried - state.listed_at < DAY)
    return np.where(was_listed, state.listed_at, state.last_tried), was_listed


def _failed_tries(batch: Graph) -> pa.Table:
    failed = np.flatnonzero(batch.state.failures)
    failed = failed[_has_failed(batch.state.take(failed)) & (batch.nodes.kind != "name")]
    nights, was_listed = _nights(batch.state.take(failed))
    hosts = (
        batch.nodes.hosts.names.take(batch.nodes.hosts.ids[failed]) if len(failed) else batch.nodes.names[:0]
    )
    return pa.table({"host": hosts, "night": nights, "listed": np.where(was_listed, nights, NO_TIME)})


def _tally(batch: Graph, failing: pa.Table) -> pa.Table:
    """Count each failing host's URLs by how their last try ended, and when."""
    hosts = batch.nodes.hosts
    row_of = limits_by_name(hosts, failing["host"].combine_chunks(), np.arange(len(failing)), default=-1)
    ids = np.flatnonzero((row_of >= 0)[hosts.ids] & batch.state.has(Flag.TRIED))
    rows = row_of[hosts.ids[ids]]
    state = batch.state.take(ids)
    failed, nights = _has_failed(state), _nights(state)[0]
    bad_night = to_numpy(failing["night_max"])[rows]
    margin = np.where(to_numpy(failing["listed_max"])[rows] == bad_night, 0, _NIGHT)
    that_night = (nights >= bad_night - margin) & (nights <= bad_night)
    marks = (
        failed & that_night,
        failed & that_night & (state.status == 429),
        failed & (nights >= bad_night - 30 * DAY),
        ~failed & that_night,
        nights > bad_night,
        state.has(Flag.ANSWERED),
    )
    counts = (np.bincount(rows[mark], minlength=len(failing)) for mark in marks)
    return pa.table({"host": failing["host"], **dict(zip(_COUNTS, counts, strict=True))})
