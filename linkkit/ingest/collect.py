"""Reading inputs into segments, under the rules on node kinds, repeated inputs and bad rows."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit.errors import InputError, NoRowsError, UsageError
from linkkit.graph import NO_TIME, Event
from linkkit.ingest.encode import encode
from linkkit.ingest.kinds import PLURALS, SAMPLE_ROWS, count_kinds, detect_kind, prevailing
from linkkit.ingest.rejects import Rejects
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers import parse_time
from linkkit.readers.fields.cells import ENDS
from linkkit.readers.fields.redaction import redact
from linkkit.readers.rows import Input, Piece, Rows, stacked
from linkkit.resolve.facts import Facts
from linkkit.resolve.outcomes import is_try, is_unrequested
from linkkit.resolve.seal import fills_a_segment, seal, split_among_threads
from linkkit.store.manifest import InputRecord, Manifest, RowCounts

log = logging.getLogger(__name__)

S = TypeVar("S")
Watcher = Callable[[Facts], None]
TOLERATED_BAD_ROWS = 100
_SAMPLED_BAD_ROWS = 100_000
# These options change neither what a sound input's rows are nor which input it is.
_NEUTRAL_OPTIONS = ("fetched_at", "max_bad", "salvage")


@dataclass
class Reading:
    """One input, while it is read. Only at its end is it known whether it was ingested before."""

    name: str
    rejects: Rejects
    counts: RowCounts = field(default_factory=RowCounts)
    has_facts: bool = False
    has_attempts: bool = False
    has_fetch_times: bool = False
    lacks_fetch_times: bool = False
    was_stamped: bool = False
    is_repeat: bool = False


class FactCollector(Generic[S]):
    """Reads inputs for a store that holds `earlier`, and hands each sealed segment to `keep`."""

    def __init__(
        self,
        options: ReadOptions,
        earlier: Manifest,
        keep: Callable[[Facts], S],
        scrub: Callable[[Facts, NodeKind], Facts] = lambda sealed, _kind: sealed,
    ) -> None:
        self.kind = earlier.kind or options.nodes
        self.records: list[InputRecord] = []
        self.watchers: list[Watcher] = []
        """Each is shown all the facts, in the order of the inputs."""
        self._options, self._keep, self._scrub = options, keep, scrub
        self._default_time = _default_time(options)
        self._store_has_times = any(ingest.has_fetch_times for ingest in earlier.ingests)
        self._seen = {record.identity: record for ingest in earlier.ingests for record in ingest.inputs}
        self._readings: list[Reading] = []
        if options.nodes not in (None, self.kind):
            raise UsageError(f"`nodes='{options.nodes}'` does not fit a store whose nodes are {earlier.kind}")

    @property
    def counts(self) -> RowCounts:
        return sum((reading.counts for reading in self._new), RowCounts())

    @property
    def has_fetch_times(self) -> bool:
        return any(reading.has_fetch_times for reading in self._new)

    @property
    def rejects(self) -> list[pa.Table]:
        return [reading.rejects.table for reading in self._new if reading.counts.bad]

    @property
    def _new(self) -> list[Reading]:
        return [reading for reading in self._readings if not reading.is_repeat]

    def collect(self, inputs: Iterable[Input]) -> list[S]:
        """The segments of the inputs that are new. It raises if they are not fit to keep."""

        def sealed(group: tuple[Reading | None, list[Facts]]) -> tuple[Reading | None, list[S]]:
            assert self.kind is not None
            facts = self._scrub(seal(group[1], self.kind), self.kind)
            return group[0], [self._keep(facts)] if len(facts.fetches) else []

        segments = list(resources.imap(sealed, self._groups(inputs)))
        self.check_rows()
        return [each for owner, kept in segments if not (owner and owner.is_repeat) for each in kept]

    def _groups(self, inputs: Iterable[Input]) -> Iterator[tuple[Reading | None, list[Facts]]]:
        """Yield the facts for one segment at a time, with their input if it may yet prove a repeat."""
        shared: list[Facts] = []
        for source in inputs:
            reading = self.begin(source)
            own: list[Facts] = []
            for facts in self.read(source, reading):
                own.append(facts)
                if fills_a_segment(own):
                    yield reading, own
                    own = []
            self.close(source, reading)
            shared += [] if reading.is_repeat else own
            if fills_a_segment(shared):
                yield None, shared
                shared = []
        for group in split_among_threads(shared):
            yield None, group

    def begin(self, source: Input) -> Reading:
        """An input is begun, read and closed. On Spark, other processes do the reading."""
        name = source.name.encode(errors="backslashreplace").decode()  # a file's name may be any bytes
        self._readings.append(Reading(name, Rejects(name, source.unit)))
        return self._readings[-1]

    def read(self, source: Input, reading: Reading) -> Iterator[Facts]:
        pieces = self._settle_kind(source)
        kind = self.kind or "name"  # still open only if no row was read
        for encoded in resources.imap(lambda piece: encode(piece(), kind), pieces):
            reading.counts += encoded.counts
            reading.rejects.add(encoded.rejects, encoded.line_count)
            if len(encoded.facts.pages):
                reading.has_facts = True
                for watch in self.watchers:
                    watch(encoded.facts)
                yield self._dated(encoded.facts, reading)

    def _settle_kind(self, source: Input) -> Iterator[Piece]:
        """Find the kind of node from the first rows, and return all the pieces, including those."""
        if self._options.nodes:
            return source.pieces
        found, head = source.kind, list[Rows]()
        good = bad = 0
        while not found and good < SAMPLE_ROWS and bad < _SAMPLED_BAD_ROWS:
            if (piece := next(source.pieces, None)) is None:
                break
            head.append(rows := piece())
            good, bad = good + len(rows.table), bad + len(rows.rejects)
        if bad >= _SAMPLED_BAD_ROWS and not good and not self.kind:
            first = next(min(rows.rejects) for rows in head if rows.rejects)
            problem = f"{redact(first.reason)}; no row is good among its first {_SAMPLED_BAD_ROWS:,}"
            raise InputError(source.name, problem, first.line)
        if tables := [rows.table[:SAMPLE_ROWS].select(ENDS) for rows in head if len(rows.table)]:
            sources, targets = stacked(tables).columns
            if self.kind:  # a mix is then a matter for the rule on bad rows
                found = prevailing(count_kinds(sources, targets))
            else:
                found = detect_kind(sources, targets, source.name)
        # Any text may be a host or a name, but URLs among those, or the reverse, are the wrong file.
        if self.kind and found and (found == "url") != (self.kind == "url"):
            raise InputError(
                source.name,
                f"it holds {PLURALS[found]}, and the rows before it {PLURALS[self.kind]}; "
                f"use another store, or `nodes='{self.kind}'` to read it as that",
            )
        self.kind = self.kind or found
        return chain((partial(replace, rows) for rows in head), source.pieces)

    def _dated(self, facts: Facts, reading: Reading) -> Facts:
        fetches = facts.fetches
        untimed = (fetches.time == NO_TIME) & (is_try(fetches.event) | is_unrequested(fetches.event))
        if self._default_time is not None and untimed.any():
            reading.was_stamped = True
            fetches = replace(fetches, time=np.where(untimed, self._default_time, fetches.time))
        reading.has_attempts |= bool((fetches.event == Event.ATTEMPT).any())
        times = fetches.time[fetches.event == Event.FETCH]
        reading.has_fetch_times |= bool((times != NO_TIME).any())
        reading.lacks_fetch_times |= bool((times == NO_TIME).any())
        return replace(facts, fetches=fetches)

    def close(self, source: Input, reading: Reading) -> None:
        fetched_at = self._default_time if reading.was_stamped else None
        record = InputRecord(
            reading.name, source.format, source.digest(), fetched_at, _unusual(self._options)
        )
        if earlier := self._seen.get(record.identity):
            reading.is_repeat = True
            level, remedy = logging.INFO, ""
            if earlier.options != record.options:
                level, remedy = logging.WARNING, ", with other options; undo that ingest first"
            log.log(level, "%s: skipped, it was read before as %s%s", source.name, earlier.name, remedy)
            return
        if reading.lacks_fetch_times and self._store_has_times:
            raise InputError(
                source.name,
                "it has rows with no fetch time, which the store's timed fetches would supersede; "
                "date them with `fetched_at`",
            )
        if reading.has_facts or reading.counts.read:
            self._seen[record.identity] = record
            self.records.append(record)

    def check_rows(self) -> None:
        """Raise, or warn, for the bad rows of all the inputs together."""
        new, counts = self._new, self.counts
        flawed = next((reading for reading in new if reading.counts.bad), None)
        # A list of vertices has no rows of its own, and does not make up for edges that are all bad.
        useful = any(reading.has_facts and reading.counts.bad < reading.counts.read for reading in new)
        useful |= not counts.read and any(reading.has_facts for reading in new)
        # A response that cannot be read is still a try. Unrecorded, it would be asked for every night.
        useful |= any(reading.has_attempts for reading in new)
        if flawed is None:
            if not useful and (counts.read or len(new) == len(self._readings)):
                file = new[0].name if new else "the input"
                if counts.read:
                    raise InputError(file, "none of its rows is a link between web pages")
                raise NoRowsError(file, "it has no rows")
        elif not useful:
            raise flawed.rejects.error("no row is good")
        elif counts.bad > max(TOLERATED_BAD_ROWS, self._options.max_bad * counts.read):
            limit = f"{self._options.max_bad * 100:g}%"
            raise flawed.rejects.error(
                f"{counts.bad:,} of {counts.read:,} rows are bad, over `max_bad` {limit}"
            )
        else:
            total = "1 bad row was skipped" if counts.bad == 1 else f"{counts.bad:,} bad rows were skipped"
            log.warning("%s", flawed.rejects.error(f"{total}; 'linkkit info --rejects' lists them"))
        if self.has_fetch_times and (untimed := next((one for one in new if one.lacks_fetch_times), None)):
            problem = "its rows with no fetch time count as older than any timed fetch of their page"
            log.warning("%s: %s; `fetched_at` dates them", untimed.name, problem)
        for reading in new:
            if not reading.has_facts and not reading.counts.read:
                log.warning("%s: it has no rows", reading.name)


def _default_time(options: ReadOptions) -> int | None:
    try:
        return None if options.fetched_at is None else parse_time(options.fetched_at)
    except ValueError as error:
        raise UsageError(f"`fetched_at`: {error}") from None


def _unusual(options: ReadOptions) -> dict[str, object]:
    defaults = asdict(ReadOptions())
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in asdict(options).items()
        if value != defaults[name] and name not in _NEUTRAL_OPTIONS
    }
