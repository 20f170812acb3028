"""A piece's rows to facts. Strings are dictionary-encoded first, so all later work is per distinct one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit.graph import NO_TIME, Event
from linkkit.options import NodeKind
from linkkit.readers.rows import Rows
from linkkit.resolve.facts import LINK_DEFAULTS, NO_STATUS, Facts, Fetches
from linkkit.resolve.history import is_redirect, tells_links
from linkkit.store.manifest import RowCounts
from linkkit.urls.names import normalise_names
from linkkit.urls.normalise import PROBLEMS, Verdict, resolve

REJECT_SCHEMA = pa.schema([("line", pa.int64()), ("reason", pa.string()), ("text", pa.string())])
_QUOTED_CHARACTERS = 500


@dataclass(frozen=True)
class Encoded:
    facts: Facts
    counts: RowCounts
    rejects: pa.Table
    line_count: int


@dataclass(frozen=True)
class _Ends:
    """Row `i` is from `names[sources[i]]` to `names[targets[i]]`. Each name has a `Verdict`."""

    names: pa.Array
    verdicts: Array
    sources: Ints
    targets: Ints
    is_as_written: bool = False
    """Normalising changed nothing, so the names are still distinct."""

    def where(self, ids: Ints, *verdicts: Verdict) -> Bools:
        """Which of the sources, or of the targets, have one of these verdicts."""
        table = np.zeros(len(Verdict), bool)
        table[list(verdicts)] = True
        matching = table.take(self.verdicts)
        return np.full(len(ids), matching.any()) if matching.all() == matching.any() else matching.take(ids)


def encode(rows: Rows, kind: NodeKind) -> Encoded:
    table = rows.table
    ends = _normalised(table, kind)
    has_source = ends.where(ends.sources, Verdict.VALID)
    is_link = has_source & ends.where(ends.targets, Verdict.VALID)
    counts, rejects = _account(rows, ends, has_source)
    return Encoded(_facts(table, ends, has_source, is_link), counts, rejects, rows.line_count)


def _normalised(table: pa.Table, kind: NodeKind) -> _Ends:
    texts, sources, targets = _dictionary_encoded(table["source"], table["target"])
    names, verdicts = normalise_names(texts, kind)
    ends = _Ends(names, verdicts, sources, targets, is_as_written=names is texts)
    relative = np.flatnonzero(ends.where(targets, Verdict.RELATIVE) & ends.where(sources, Verdict.VALID))
    if len(relative):
        absolute = resolve(
            ends.names.take(sources[relative]), texts.take(targets[relative])
        ).dictionary_encode()
        names, verdicts = normalise_names(absolute.dictionary, kind)
        targets = targets.copy()
        targets[relative] = to_numpy(absolute.indices) + len(texts)
        ends = _Ends(
            pa.concat_arrays([ends.names, names]), np.append(ends.verdicts, verdicts), sources, targets
        )
    return ends


def _dictionary_encoded(sources: pa.ChunkedArray, targets: pa.ChunkedArray) -> tuple[pa.Array, Ints, Ints]:
    """Texts, and the place among them of each source and of each target."""
    if pa.types.is_dictionary(sources.type):
        (sources,), (targets,) = sources.chunks, targets.chunks
        return sources.dictionary, to_numpy(sources.indices), to_numpy(targets.indices)
    # A page's rows come together, and comparing neighbours is cheaper than hashing.
    runs = pc.run_end_encode(sources.combine_chunks())
    encoded = pa.chunked_array([runs.values, *targets.chunks]).dictionary_encode().combine_chunks()
    heads, target_ids = np.split(to_numpy(encoded.indices), [len(runs.values)])
    return encoded.dictionary, np.repeat(heads, np.diff(to_numpy(runs.run_ends), prepend=0)), target_ids


def _account(rows: Rows, ends: _Ends, has_source: Bools) -> tuple[RowCounts, pa.Table]:
    """Each row is kept, skipped or bad."""
    counted = ~_optional(rows.table, "implied", False)
    kept = counted & has_source & ends.where(ends.targets, Verdict.VALID, Verdict.EMPTY)
    skipped = counted & ends.where(ends.sources, Verdict.NOT_WEB)
    skipped |= counted & has_source & ends.where(ends.targets, Verdict.NOT_WEB)
    bad = counted & ~kept & ~skipped
    counts = RowCounts(*(int(np.count_nonzero(which)) for which in (kept, skipped, bad)))
    rejects = pa.Table.from_pylist([reject._asdict() for reject in rows.rejects], REJECT_SCHEMA)
    if counts.bad:
        rejects = pa.concat_tables([rejects, _rejects(rows.table, np.flatnonzero(bad), ends)])
    return counts + RowCounts(0, rows.skipped, len(rows.rejects)), _fit_to_keep(rejects)


def _facts(table: pa.Table, ends: _Ends, has_source: Bools, is_link: Bools) -> Facts:
    status, event = _optional(table, "status", NO_STATUS), _optional(table, "event", Event.FETCH)
    present = [name for name in LINK_DEFAULTS if name in table.column_names]
    columns = {name: table[name].fill_null(LINK_DEFAULTS[name]) for name in present}
    if "status" in table.column_names:
        is_attempt = (event == Event.FETCH) & ~tells_links(status, is_link)
        event = np.where(is_attempt, np.int8(Event.ATTEMPT), event)
        if "nofollow" in columns:
            columns["nofollow"] = pc.and_not(columns["nofollow"], is_redirect(status))
    times, is_page = _optional(table, "fetched_at", NO_TIME), _optional(table, "is_page", True)
    # A column that the input lacks is a view of one value, and need not be looked at.
    given = [column for column in (times, status, event, is_page) if column.strides[0]]
    starts = run_starts(ends.sources, *given) & has_source
    fetches = Fetches(ends.sources, times, status, event, is_page).take(np.flatnonzero(starts))
    links = pa.table({"fetch": np.cumsum(starts, dtype=np.int32) - 1, "target": ends.targets, **columns})
    is_link = is_link & (event == Event.FETCH) if given else is_link
    facts = Facts(ends.names, fetches, links if is_link.all() else links.filter(is_link))
    return facts if ends.is_as_written and is_link.all() else facts.with_pages_in_use()


def _optional(table: pa.Table, name: str, default: int) -> Array:
    dtype = np.dtype({"fetched_at": "int64", "status": "int16", "event": "int8"}.get(name, "bool"))
    filler = np.array(default, dtype)
    if name not in table.column_names:
        return np.broadcast_to(filler, len(table))
    return to_numpy(table[name].cast(pa.from_numpy_dtype(dtype)).fill_null(filler.item()))


def _rejects(table: pa.Table, bad: Ints, ends: _Ends) -> pa.Table:
    rows = table.take(bad)
    reasons = pa.array(
        [f"the {end} {PROBLEMS.get(verdict)}" for end in ("source", "target") for verdict in Verdict]
    )
    of_source, of_target = ends.verdicts[ends.sources[bad]], ends.verdicts[ends.targets[bad]]
    reason = reasons.take(np.where(of_source == Verdict.VALID, len(Verdict) + of_target, of_source))
    text = pc.binary_join_element_wise(
        rows["source"].cast(pa.string()), rows["target"].cast(pa.string()), "\t"
    )
    return pa.table([rows["line"], reason, text], schema=REJECT_SCHEMA)


def _fit_to_keep(rejects: pa.Table) -> pa.Table:
    """In order, cut short, and without the passwords that a good row would have lost."""
    if not len(rejects):
        return rejects
    texts = pc.replace_substring_regex(rejects["text"], r"//[^/\t]*(?::[^\t]*)?@", "//...@")
    texts = pc.utf8_slice_codeunits(texts, 0, _QUOTED_CHARACTERS)
    return rejects.set_column(2, "text", texts).take(pc.sort_indices(rejects["line"]))
