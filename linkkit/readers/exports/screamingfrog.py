"""Screaming Frog's All Inlinks and All Outlinks exports.

A row's status is its destination's, so what became of a page is known only from other rows, anywhere
in the file. Redirects and statuses therefore come in a last piece of their own.
"""

import re
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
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


@dataclass
class _Findings:
    """What rows say of pages other than their source."""

    statuses: dict[str, int] = field(default_factory=dict)
    linked: set[str] = field(default_factory=set)
    """The destinations of hyperlinks."""
    linking: set[str] = field(default_factory=set)
    embedded: set[str] = field(default_factory=set)
    """The destinations of images, scripts and the like."""
    redirects: list[_Redirect] = field(default_factory=list)

    def add(self, other: "_Findings", lines_above: int) -> None:
        self.statuses |= other.statuses
        self.linked |= other.linked
        self.linking |= other.linking
        self.embedded |= other.embedded
        self.redirects += [row._replace(line=lines_above + row.line) for row in other.redirects]

    def is_link(self, row: _Redirect) -> bool:
        if not row.may_be_link:
            return False
        status = self.statuses.get(row.source)
        return row.source in self.linking if status is None else status // 100 != 3


def contents(pieces: Iterable[Callable[[], Cells]], notation: Notation) -> Contents:
    return Contents("screamingfrog", _pieces(pieces, notation), "url")


def _pieces(pieces: Iterable[Callable[[], Cells]], notation: Notation) -> Generator[Piece, None, None]:
    findings, lines = _Findings(), 0
    for rows, found in resources.imap(lambda piece: _parse(piece(), notation), pieces):
        findings.add(found, lines)
        lines += rows.line_count
        yield partial(replace, rows)
    yield partial(_closing_rows, findings, lines, notation.options.anchors)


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
    def urls(end: str, rows: Bools) -> list[str]:
        values: list[str] = cells.columns[end].filter(rows).cast(pa.string()).to_pylist()
        return values

    def distinct(end: str, kind: _RowType) -> set[str]:
        return set(cells.columns[end].filter(types == kind).unique().cast(pa.string()).to_pylist())

    moved = types == _RowType.REDIRECT
    redirects = map(
        _Redirect,
        cells.lines[moved].tolist(),
        urls("source", moved),
        urls("target", moved),
        may_be_link[moved],
    )
    findings = _Findings(
        linked=distinct("target", _RowType.LINK),
        linking=distinct("source", _RowType.LINK),
        embedded=distinct("target", _RowType.OTHER),
        redirects=list(redirects),
    )
    if "target_status" in cells.columns:
        cells.convert("target_status", _status, pa.int16())
        statuses, targets = cells.columns.pop("target_status"), cells.columns["target"].dictionary_encode()
        by_target = np.full(len(targets.dictionary), -1, np.int16)
        known = mask(statuses.is_valid())
        by_target[to_numpy(targets.indices)[known]] = to_numpy(statuses.drop_null())
        pages = targets.dictionary.filter(by_target >= 0).to_pylist()
        findings.statuses = dict(zip(pages, by_target[by_target >= 0].tolist(), strict=True))
    return findings


def _closing_rows(findings: _Findings, lines: int, anchors: bool) -> Rows:
    rows, linked, redirects = RowBuilder(anchors), set(findings.linked), []
    for row in findings.redirects:
        if findings.is_link(row):
            rows.add(row.line - lines, row.source, [row.target], anchors=["Redirect"])
            linked.add(row.target)
        else:
            redirects.append(row)
    onward = {row.source: row.target for row in redirects}
    assets = _with_chains(findings.embedded, onward) - _with_chains(linked, onward)
    for line, source, target, _ in redirects:
        status = findings.statuses.get(source, _TEMPORARY)
        if source in assets:
            rows.skipped += 1
        else:
            rows.add(line - lines, source, [target], status=status if status // 100 == 3 else _TEMPORARY)
    pages = _with_chains(linked | (onward.keys() - assets), onward) - onward.keys()
    for page in sorted(pages & findings.statuses.keys()):
        if page.lower().startswith(("http://", "https://")):
            status = findings.statuses[page]
            # Any other status says nothing of the page's links, so it is only an attempt.
            event = Event.FETCH if status in _GONE else Event.ATTEMPT
            rows.add(0, page, status=status, event=event, implied=True)
    return rows.finish(0)


def _with_chains(urls: set[str], onward: dict[str, str]) -> set[str]:
    """These URLs, and all that they redirect to."""
    reached = set(urls)
    for url in urls & onward.keys():
        while url in onward and onward[url] not in reached:
            reached.add(url := onward[url])
    return reached
