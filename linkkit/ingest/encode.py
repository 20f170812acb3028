"""Turning a piece's rows into facts. Names are dictionary-encoded first, so each is normalised only once."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit.crawl.answers import is_redirect
from linkkit.graph import Event
from linkkit.graph.fetches import KEYS, Fetches
from linkkit.options import NodeKind
from linkkit.readers.fields.redaction import redact_all
from linkkit.readers.rows import Rows, encoded_ends
from linkkit.resolve.facts import LINK_DEFAULTS, Facts
from linkkit.resolve.outcomes import has_links, is_fetch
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
    return Encoded(_facts(rows, ends, has_source, is_link, kind), counts, rejects, rows.line_count)


def _normalised(table: pa.Table, kind: NodeKind) -> _Ends:
    texts, sources, targets = encoded_ends(table)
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


def _account(rows: Rows, ends: _Ends, has_source: Bools) -> tuple[RowCounts, pa.Table]:
    """Each row is kept, skipped or bad."""
    counted = np.ones(len(rows.table), bool)
    if "implied" in rows.table.column_names:
        counted = ~to_numpy(rows.table["implied"].fill_null(False))
    kept = counted & has_source & ends.where(ends.targets, Verdict.VALID, Verdict.EMPTY)
    skipped = counted & ends.where(ends.sources, Verdict.NOT_WEB)
    skipped |= counted & has_source & ends.where(ends.targets, Verdict.NOT_WEB)
    bad = counted & ~kept & ~skipped
    counts = RowCounts(*(int(np.count_nonzero(which)) for which in (kept, skipped, bad)))
    columns = {name: [getattr(reject, name) for reject in rows.rejects] for name in REJECT_SCHEMA.names}
    rejects = pa.table(columns, REJECT_SCHEMA)
    if counts.bad:
        rejects = pa.concat_tables([rejects, _rejects(rows.table, np.flatnonzero(bad), ends)])
    return counts + RowCounts(0, rows.skipped, len(rows.rejects)), _redacted(rejects)


def _facts(rows: Rows, ends: _Ends, has_source: Bools, is_link: Bools, kind: NodeKind) -> Facts:
    table, given = rows.table, _facts_in(rows.table)
    keys = Fetches.from_columns(ends.sources, {name: given.pop(name) for name in KEYS if name in given})
    present = [name for name in LINK_DEFAULTS if name in table.column_names]
    columns = {name: _filled(table[name], LINK_DEFAULTS[name]) for name in present}
    if "status" in keys.arrays:
        is_attempt = (keys.event == Event.FETCH) & ~is_fetch(keys.status, is_link)
        keys = replace(keys, event=np.where(is_attempt, np.int8(Event.ATTEMPT), keys.event))
        if "nofollow" in columns:
            columns["nofollow"] = pc.and_not(columns["nofollow"], is_redirect(keys.status))
    if "event" in keys.arrays:
        is_link = is_link & has_links(keys.event)

    starts = run_starts(*keys.arrays.values())
    for column in given.values():
        starts |= _new_values(column)
    if rows.facts is not None:
        starts[to_numpy(rows.facts["row"])] = True
    starts &= has_source
    names, fetches = ends.names, keys.take(firsts := np.flatnonzero(starts))
    given = {name: column.take(firsts) for name, column in given.items()}
    if rows.facts is not None:
        given |= _facts_in(rows.facts.take(pc.index_in(firsts, rows.facts["row"].combine_chunks())))
    if given:
        names, stated = _with_page_ids(names, fetches.page, pa.table(given), kind)
        fetches = replace(Fetches.from_columns(fetches.page, stated), **fetches.arrays)
    # The rows above the first fetch have no valid source, so they are no links.
    fetch_ids = np.repeat(
        np.arange(-1, len(firsts), dtype=np.int32), np.diff(firsts, prepend=0, append=len(starts))
    )
    links = pa.table({"fetch": fetch_ids, "target": ends.targets, **columns})
    facts = Facts(names, fetches, links if is_link.all() else links.filter(is_link))
    if ends.is_as_written and names is ends.names:
        return facts if is_link.all() else facts.with_pages_in_use()
    return facts.with_pages_in_use().with_distinct_pages()


def _facts_in(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Its columns that tell of a fetch, under their names in `Fetches`."""
    present = set(table.column_names)
    return {name: table[spec.row] for name, spec in Fetches.specs().items() if spec.row in present}


def _filled(column: pa.ChunkedArray, default: pa.Scalar) -> pa.ChunkedArray:
    return column.fill_null(default) if column.null_count else column


def _new_values(column: pa.ChunkedArray) -> Bools:
    """Where a column has a value that the row above does not."""
    new = np.array(column.is_valid())
    new[1:] &= to_numpy(pc.not_equal(column[1:], column[:-1]).fill_null(True))
    return new


def _with_page_ids(
    names: pa.Array, sources: Ints, facts: pa.Table, kind: NodeKind
) -> tuple[pa.Array, dict[str, pa.Array]]:
    """Add the URLs that facts name to `names`, and put their ids in their place. Invalid URLs are dropped."""
    columns = {name: facts[name].combine_chunks() for name in facts.column_names}
    for name, column in columns.items():
        if Fetches.specs()[name].names_page:
            texts, is_stated = column.drop_null(), to_numpy(column.is_valid())
            urls, verdicts = normalise_names(texts, kind)
            if (relative := verdicts == Verdict.RELATIVE).any():
                absolute = resolve(names.take(sources[is_stated][relative]), texts.filter(relative))
                urls, verdicts = normalise_names(pc.replace_with_mask(texts, relative, absolute), kind)
            ids = pa.array(len(names) + np.arange(len(urls)), mask=verdicts != Verdict.VALID)
            columns[name] = pc.replace_with_mask(pa.nulls(len(column), ids.type), is_stated, ids)
            names = pa.concat_arrays([names, urls])
    return names, columns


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


def _redacted(rejects: pa.Table) -> pa.Table:
    """The bad rows in order and without passwords. They are cut short last, so no part of one is left."""
    if not len(rejects):
        return rejects
    texts = pc.utf8_slice_codeunits(redact_all(rejects["text"]), 0, _QUOTED_CHARACTERS)
    rejects = pa.table([rejects["line"], redact_all(rejects["reason"]), texts], REJECT_SCHEMA.names)
    return rejects.take(pc.sort_indices(rejects["line"]))
