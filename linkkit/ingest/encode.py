"""A piece's rows to facts. Strings are dictionary-encoded first, so all later work is per distinct one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit.build.facts import LINK_DEFAULTS, NO_STATUS, Facts, Fetches
from linkkit.build.history import is_redirect, tells_links
from linkkit.graph import NO_TIME, Event
from linkkit.options import NodeKind
from linkkit.readers.rows import Rows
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
class _Column:
    """Row `i` holds `names[ids[i]]`, on which the verdict is `verdicts[ids[i]]`."""

    names: pa.Array
    verdicts: Array
    ids: Ints

    def where(self, *verdicts: Verdict) -> Bools:
        matching = np.isin(self.verdicts, verdicts)
        if matching.all() or not matching.any():
            return np.full(len(self.ids), matching.any())
        return np.asarray(matching[self.ids])


def encode(rows: Rows, kind: NodeKind) -> Encoded:
    table = rows.table
    sources = _sources(table["source"].combine_chunks(), kind)
    targets = _resolved(_encoded(table["target"].combine_chunks(), kind), table["target"], sources)
    has_source, has_target = sources.where(Verdict.VALID), targets.where(Verdict.VALID)
    bad_source = ~has_source & ~sources.where(Verdict.NOT_WEB)
    bad_target = has_source & ~targets.where(Verdict.VALID, Verdict.EMPTY, Verdict.NOT_WEB)
    kept = has_source & targets.where(Verdict.VALID, Verdict.EMPTY)

    counted = ~_optional(table, "implied", False)
    bad_source, bad_target = bad_source & counted, bad_target & counted
    kept_count, bad_count = (
        int(np.count_nonzero(kept & counted)),
        int(np.count_nonzero(bad_source | bad_target)),
    )
    skipped_count = int(np.count_nonzero(counted)) - kept_count - bad_count
    counts = RowCounts(kept_count, skipped_count + rows.skipped, bad_count + len(rows.rejects))

    rejects = [pa.Table.from_pylist([reject._asdict() for reject in rows.rejects], REJECT_SCHEMA)]
    if bad_count:
        rejects += [
            _rejects(table, bad_source, "source", sources),
            _rejects(table, bad_target, "target", targets),
        ]
    facts = _facts(table, sources, targets, has_source, has_source & has_target)
    return Encoded(facts, counts, _fit_to_keep(pa.concat_tables(rejects)), rows.line_count)


def _encoded(texts: pa.Array, kind: NodeKind) -> _Column:
    encoded = texts.dictionary_encode()
    return _Column(*normalise_names(encoded.dictionary, kind), to_numpy(encoded.indices))


def _sources(texts: pa.Array, kind: NodeKind) -> _Column:
    """A page's rows come together, and comparing neighbours is cheaper than hashing."""
    runs = pc.run_end_encode(texts)
    column = _encoded(runs.values, kind)
    lengths = np.diff(to_numpy(runs.run_ends), prepend=0)
    return _Column(column.names, column.verdicts, np.repeat(column.ids, lengths))


def _resolved(targets: _Column, texts: pa.ChunkedArray, sources: _Column) -> _Column:
    """Relative targets, each resolved against its source."""
    relative = np.flatnonzero(targets.where(Verdict.RELATIVE) & sources.where(Verdict.VALID))
    if not len(relative):
        return targets
    bases = sources.names.take(sources.ids[relative])
    absolute = _encoded(resolve(bases, texts.take(relative).combine_chunks()), "url")
    ids = targets.ids.copy()
    ids[relative] = absolute.ids + len(targets.names)
    names = pa.concat_arrays([targets.names, absolute.names])
    return _Column(names, np.concatenate([targets.verdicts, absolute.verdicts]), ids)


def _facts(table: pa.Table, sources: _Column, targets: _Column, has_source: Bools, is_link: Bools) -> Facts:
    status = _optional(table, "status", NO_STATUS)
    event = _optional(table, "event", Event.FETCH)
    columns = {
        name: table[name].fill_null(LINK_DEFAULTS[name])
        for name in LINK_DEFAULTS
        if name in table.schema.names
    }
    if "status" in table.column_names:
        event = np.where(
            (event == Event.FETCH) & ~tells_links(status, is_link), np.int8(Event.ATTEMPT), event
        )
        if "nofollow" in columns:
            columns["nofollow"] = pc.and_not(columns["nofollow"], is_redirect(status))
    is_link = is_link & (event == Event.FETCH)

    per_row = Fetches(
        sources.ids, _optional(table, "fetched_at", NO_TIME), status, event, _optional(table, "is_page", True)
    )
    # Columns that the input lacks are views of one value, and cannot start a run.
    starts = (
        run_starts(*(column for column in per_row if column is sources.ids or column.strides[0])) & has_source
    )
    fetches = per_row.take(np.flatnonzero(starts))
    links = pa.table({"fetch": np.cumsum(starts, dtype=np.int32) - 1, "target": targets.ids, **columns})
    if not is_link.all():
        links = links.filter(is_link)

    # Spellings that differ, as by a fragment, are one page now.
    pages = pa.concat_arrays([sources.names, targets.names]).dictionary_encode()
    page_ids = to_numpy(pages.indices)
    source_ids, target_ids = page_ids[fetches.page], page_ids[len(sources.names) :][to_numpy(links["target"])]
    names = pages.dictionary
    if not is_link.all():
        named = np.zeros(len(names), bool)
        named[source_ids] = named[target_ids] = True
        new_ids = np.cumsum(named, dtype=np.int32) - 1
        names, source_ids, target_ids = names.filter(named), new_ids[source_ids], new_ids[target_ids]
    return Facts(names, fetches._replace(page=source_ids), links.set_column(1, "target", [target_ids]))


def _optional(table: pa.Table, name: str, default: int) -> Array:
    dtype = np.dtype({"fetched_at": "int64", "status": "int16", "event": "int8"}.get(name, "bool"))
    filler = np.array(default, dtype)
    if name not in table.column_names:
        return np.broadcast_to(filler, len(table))
    return to_numpy(table[name].cast(pa.from_numpy_dtype(dtype)).fill_null(filler.item()))


def _rejects(table: pa.Table, bad: Bools, role: str, column: _Column) -> pa.Table:
    rows = table.filter(bad)
    reasons = pa.array([f"the {role} {PROBLEMS.get(verdict)}" for verdict in Verdict])
    text = pc.binary_join_element_wise(rows["source"], rows["target"], "\t")
    return pa.table(
        [rows["line"], reasons.take(column.verdicts[column.ids[bad]]), text], schema=REJECT_SCHEMA
    )


def _fit_to_keep(rejects: pa.Table) -> pa.Table:
    """In order, cut short, and without the passwords that a good row would have lost."""
    if not len(rejects):
        return rejects
    texts = pc.replace_substring_regex(rejects["text"], r"//[^/\t]*@", "//...@")
    texts = pc.utf8_slice_codeunits(texts, 0, _QUOTED_CHARACTERS)
    return rejects.set_column(2, "text", texts).take(pc.sort_indices(rejects["line"]))
