"""Screaming Frog's All Inlinks and All Outlinks exports.

A row's status is its destination's, so what became of a page is known only from other rows, anywhere
in the file. Redirects and statuses therefore come in a last piece of their own.
"""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import ENDS, Cells, mask
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows, parse_status
from linkkit.readers.formats import Contents
from linkkit.readers.rows import Piece, Rows

# Each column's names in English, French, German, Spanish and Italian, as `headers.key` spells them.
TYPE_NAMES = ("type", "typ", "tipo")
_COLUMNS = {
    role: names.split()
    for role, names in {
        "source": "source from de quelle von fuente origen desde fonte sorgente da",
        "target": "destination to à vers ziel nach destino hasta destinazione a",
        "type": " ".join(TYPE_NAMES),
        "target_status": "statuscode codedestatut codehttp códigodeestado códigoderespuesta codicedistato",
        "follow": "follow suivre folgen seguir segui",
        "rel": "rel",
        "anchor": "anchor anchortext ancrage ancre anker ankertext ancla ancora",
    }.items()
}
_ALT_TEXT = ("alttext", "textealt", "textoalt", "testoalt")
_GONE = (404, 410)
_TEMPORARY = 302


class _RowType(IntEnum):
    OTHER = 0
    LINK = 1
    REDIRECT = 2


_TYPES = {
    # A page that leads on by a script or a meta tag has answered 200, so it only links there.
    _RowType.LINK: re.compile(r"^a?href$|h[yi]per|ipertest|refresh|javascript.|.javascript"),
    _RowType.REDIRECT: re.compile(r"redire|hsts|weiterleitung|umleitung|reindirizz"),
}
_ASSETS = {"css", "js", "javascript", "img", "image"}


def is_header(keys: Sequence[str]) -> bool:
    """Whether these could be an export's column names, in any of its languages."""
    has = {role for role, names in _COLUMNS.items() if not set(names).isdisjoint(keys)}
    return has >= {*ENDS, "type"} and not has.isdisjoint(["target_status", "follow"])


def is_export(names: Sequence[str], types: Iterable[str]) -> bool:
    """Whether a table with these columns, and these first values in its column of types, is an export."""
    keys = [headers.key(name) for name in names]
    if not set(_ALT_TEXT).isdisjoint(keys):
        return is_header([*keys, "type"]) or is_header([*keys, "follow"])
    return is_header(keys) and any(_row_type(kind) or kind.lower() in _ASSETS for kind in types)


def roles(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    keys = [headers.key(name) for name in names]
    found = {role: headers.first_of(synonyms, keys, {}) for role, synonyms in _COLUMNS.items()}
    for role, choice in (("source", options.source_column), ("target", options.target_column)):
        found[role] = headers.position_of(choice, names, role) if choice else found[role]
    for role in (*ENDS, "type"):
        if found[role] is None:
            name = _COLUMNS[role][0].title()
            raise headers.ColumnError(f"Screaming Frog's {name} column is not among {headers.listed(names)}")
    return {role: at for role, at in found.items() if at is not None}


class _Redirect(NamedTuple):
    line: int
    source: str
    target: str
    may_be_link: bool
    """Old versions write a redirect as a link whose anchor is `Redirect`, which a real link's may be too."""


@dataclass(frozen=True)
class _Findings:
    """What some rows say of pages other than their source."""

    destinations: pa.Table
    """Each distinct `url`, with its `status` and whether it `is_linked` and `is_embedded`, as an image is."""
    linking: pa.Array
    """The sources of hyperlinks."""
    redirects: list[_Redirect]


def contents(pieces: Iterable[Callable[[], Cells]], notation: Notation) -> Contents:
    return Contents("screamingfrog", _pieces(pieces, notation), "url")


def _pieces(pieces: Iterable[Callable[[], Cells]], notation: Notation) -> Generator[Piece, None, None]:
    destinations, linking, redirects, lines = [], [], [], 0
    for rows, found in resources.imap(lambda piece: _parse(piece(), notation), pieces):
        destinations.append(found.destinations)
        linking.append(found.linking)
        redirects += [row._replace(line=lines + row.line) for row in found.redirects]
        lines += rows.line_count
        yield partial(replace, rows)
    if destinations:
        findings = _Findings(pa.concat_tables(destinations), pa.concat_arrays(linking), redirects)
        yield from _closing_pieces(findings, lines, notation.options.anchors)


def _parse(cells: Cells, notation: Notation) -> tuple[Rows, _Findings]:
    cells.reject_missing("type", *ENDS)
    cells.convert("type", _row_type, pa.int8())
    types = to_numpy(cells.columns.pop("type").fill_null(_RowType.OTHER))
    may_be_link = np.zeros(len(types), bool)
    if "anchor" in cells.columns:
        anchors = cells.encoded("anchor")
        may_be_link = mask(pc.equal(anchors.dictionary, "Redirect").take(anchors.indices)) & (
            types == _RowType.LINK
        )
        if not notation.options.anchors:
            del cells.columns["anchor"]
    types = np.where(may_be_link, _RowType.REDIRECT, types)
    findings = _findings(cells, types, may_be_link)
    cells.skipped = cells.drop(types != _RowType.LINK) - len(findings.redirects)
    return link_rows(cells, notation), findings


def _row_type(text: str) -> int:
    return next((kind for kind, pattern in _TYPES.items() if pattern.search(text.lower())), _RowType.OTHER)


def _status(text: str) -> int | None:
    try:
        return parse_status(text)
    except ValueError:  # the link is sound all the same
        return None


def _findings(cells: Cells, types: Ints, may_be_link: Bools) -> _Findings:
    targets = cells.columns["target"].dictionary_encode()
    places, count = to_numpy(targets.indices), len(targets.dictionary)
    statuses = np.full(count, -1, np.int16)
    if "target_status" in cells.columns:
        cells.convert("target_status", _status, pa.int16())
        written = cells.columns.pop("target_status")
        statuses[places[mask(written.is_valid())]] = to_numpy(written.drop_null())
    seen = np.zeros((len(_RowType), count), bool)
    seen[types, places] = True
    destinations = pa.table(
        {
            "url": targets.dictionary,
            "status": pa.array(statuses, mask=statuses < 0),
            "is_linked": seen[_RowType.LINK],
            "is_embedded": seen[_RowType.OTHER],
        }
    )
    moved = types == _RowType.REDIRECT
    sources, targets = (cells.columns[end].filter(moved).cast(pa.string()).to_pylist() for end in ENDS)
    redirects = map(_Redirect, cells.lines[moved].tolist(), sources, targets, may_be_link[moved].tolist())
    linking = cells.columns["source"].filter(types == _RowType.LINK).unique().cast(pa.string())
    return _Findings(destinations.filter(seen.any(axis=0)), linking, list(redirects))


def _closing_pieces(findings: _Findings, lines: int, anchors: bool) -> list[Piece]:
    """The redirects, and then the status of each page. Their lines are counted back from the file's end."""
    known = findings.destinations
    involved = _strings(url for row in findings.redirects for url in (row.source, row.target))
    nearby = known.filter(pc.is_in(known["url"], involved)).to_pylist()
    statuses = {row["url"]: row["status"] for row in nearby if row["status"] is not None}
    linked, embedded = ({row["url"] for row in nearby if row[flag]} for flag in ("is_linked", "is_embedded"))
    linking = set(findings.linking.filter(pc.is_in(findings.linking, involved)).to_pylist())

    rows, redirects = RowBuilder(anchors), []
    for row in findings.redirects:
        is_page = statuses[row.source] // 100 != 3 if row.source in statuses else row.source in linking
        if row.may_be_link and is_page:
            rows.add(row.line - lines, row.source, [row.target], anchors=["Redirect"])
            linked.add(row.target)
        else:
            redirects.append(row)
    onward = {row.source: row.target for row in redirects}
    assets = _with_chains(embedded, onward) - _with_chains(linked, onward)
    for line, source, target, _ in redirects:
        status = statuses.get(source, _TEMPORARY)
        if source in assets:
            rows.skipped += 1
        else:
            rows.add(line - lines, source, [target], status=status if status // 100 == 3 else _TEMPORARY)
    reached = _with_chains(linked | (onward.keys() - assets), onward)
    return [partial(rows.finish, 0), partial(_status_rows, known, reached, onward)]


def _status_rows(destinations: pa.Table, reached: Iterable[str], redirecting: Iterable[str]) -> Rows:
    """An implied row for each page that a link leads to, directly or through redirects."""
    urls = destinations["url"]
    is_page = mask(destinations["is_linked"]) | mask(pc.is_in(urls, _strings(reached)))
    is_page &= mask(pc.match_substring_regex(urls, "^(?i:https?)://")) & mask(
        destinations["status"].is_valid()
    )
    pages = destinations.filter(is_page & ~mask(pc.is_in(urls, _strings(redirecting))))
    pages = pages.group_by("url", use_threads=False).aggregate([("status", "last")]).combine_chunks()
    statuses, count = to_numpy(pages["status_last"]), len(pages)
    # Any other status says nothing of the page's links, so it is only an attempt.
    events = np.where(np.isin(statuses, _GONE), Event.FETCH, Event.ATTEMPT).astype(np.int8)
    columns = {
        "source": pages["url"].combine_chunks(),
        "status": pa.array(statuses),
        "event": pa.array(events),
    }
    columns |= {"target": pa.repeat("", count), "implied": pa.repeat(True, count)}
    return Cells(columns, np.zeros(count, np.int64), 0).rows()


def _strings(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def _with_chains(urls: set[str], onward: dict[str, str]) -> set[str]:
    """These URLs, and all that they redirect to."""
    reached = set(urls)
    for url in urls & onward.keys():
        while url in onward and onward[url] not in reached:
            reached.add(url := onward[url])
    return reached
