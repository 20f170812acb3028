"""Screaming Frog's All Inlinks and All Outlinks exports.

A row's status is its destination's, so what became of a page is known only from other rows, anywhere
in the file. Redirects and statuses therefore come in a last piece of their own.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import Cells, mask
from linkkit.readers.fields.values import add_nofollow, link_rows, parse_flag, parse_status
from linkkit.readers.io.chunks import LONG_LINE, LongLine, Text, chunks, excerpt, no_rows
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece, Reject, Rows

_COLUMNS = {
    "source": ("source", "from"),
    "target": ("destination", "to"),
    "type": ("type",),
    "target_status": ("statuscode",),
    "follow": ("follow",),
    "rel": ("rel",),
    "anchor": ("anchor", "anchortext"),
}
_HYPERLINKS = ["href", "ahref", "hyperlink"]
_REDIRECTS = ["http redirect", "redirect", "hsts policy"]
_KINDS = {*_HYPERLINKS, *_REDIRECTS, "css", "js", "javascript", "img", "image"}
_GONE = (404, 410)
_TEMPORARY = 302


def is_export(names: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    keys = [headers.key(name) for name in names]
    if not ({"source", "destination"} <= set(keys) or {"from", "to"} <= set(keys)):
        return False
    if "type" not in keys:
        return {"follow", "statuscode", "alttext"} <= set(keys)
    kinds = {cell.lower() for row in rows for cell in row[keys.index("type") :][:1]}
    return "alttext" in keys or (not {"follow", "statuscode"}.isdisjoint(keys) and bool(kinds & _KINDS))


def roles(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    keys = [headers.key(name) for name in names]
    found = {role: headers.first_of(synonyms, keys, {}) for role, synonyms in _COLUMNS.items()}
    for role, choice in (("source", options.source_column), ("target", options.target_column)):
        found[role] = headers.position_of(choice, names, role) if choice else found[role]
    for role in ("source", "target", "type"):
        if found[role] is None:
            name = _COLUMNS[role][0].title()
            raise headers.ColumnError(f"Screaming Frog's {name} column is not among {headers.listed(names)}")
    return {
        role: at for role, at in found.items() if at is not None and (options.anchors or role != "anchor")
    }


@dataclass
class _Findings:
    """What rows say of pages other than their source."""

    statuses: dict[str, int] = field(default_factory=dict)
    linked: set[str] = field(default_factory=set)
    """The destinations of hyperlinks."""
    embedded: set[str] = field(default_factory=set)
    """The images, scripts and the like that redirect."""
    redirects: list[tuple[int, str, str]] = field(default_factory=list)
    """Line, source and destination."""

    def add(self, other: "_Findings", lines_above: int) -> None:
        self.statuses |= other.statuses
        self.linked |= other.linked
        self.embedded |= other.embedded
        self.redirects += [(lines_above + line, source, target) for line, source, target in other.redirects]


def pieces(stream: ByteStream, layout: Layout) -> Iterator[Piece]:
    findings, lines = _Findings(), 0
    for rows, found in resources.imap(partial(_parse, layout), enumerate(chunks(stream, layout.cut))):
        findings.add(found, lines)
        lines += rows.line_count
        yield partial(replace, rows)
    yield partial(_closing_rows, findings, lines)


def _parse(layout: Layout, numbered: tuple[int, Text]) -> tuple[Rows, _Findings]:
    number, text = numbered
    if isinstance(text, LongLine):
        return no_rows(1, [Reject(1, LONG_LINE, excerpt(text))]), _Findings()
    cells = layout.cells(text, at_start=number == 0)
    for role in ("type", "source", "target"):
        cells.reject(cells.columns[role].is_null(), f"the {role} is missing")
    if "target_status" in cells.columns:
        cells.convert("target_status", _status, pa.int16())
    kinds = pc.utf8_lower(cells.columns.pop("type"))
    is_link, is_redirect = (mask(pc.is_in(kinds, pa.array(names))) for names in (_HYPERLINKS, _REDIRECTS))
    findings = _findings(cells, is_link, is_redirect)
    cells.skipped = cells.drop(~is_link) - len(findings.redirects)
    if "follow" in cells.columns:
        cells.convert("follow", parse_flag, pa.bool_())
        add_nofollow(cells, pc.invert(cells.columns.pop("follow")))
    return link_rows(cells, layout.numerals), findings


def _status(text: str) -> int | None:
    try:
        return parse_status(text)
    except ValueError:  # the link is sound all the same
        return None


def _findings(cells: Cells, is_link: np.ndarray, is_redirect: np.ndarray) -> _Findings:
    sources, targets = cells.columns["source"], cells.columns["target"]
    ends = (column.filter(is_redirect).to_pylist() for column in (sources, targets))
    findings = _Findings(redirects=list(zip(cells.lines[is_redirect].tolist(), *ends, strict=True)))
    statuses = cells.columns.pop("target_status", None)
    if statuses is not None:
        known = mask(statuses.is_valid())
        _, firsts = np.unique(targets.filter(known).dictionary_encode().indices, return_index=True)
        pairs = (column.filter(known).take(firsts).to_pylist() for column in (targets, statuses))
        findings.statuses = dict(zip(*pairs, strict=True))
        findings.linked = set(targets.filter(is_link).unique().to_pylist())
        moved = mask(pc.equal(pc.divide(statuses, 100), 3))
        findings.embedded = set(targets.filter(moved & ~is_link & ~is_redirect).unique().to_pylist())
    return findings


def _closing_rows(findings: _Findings, lines: int) -> Rows:
    rows = RowBuilder()
    onward = {source: target for _, source, target in findings.redirects}
    assets = _with_chains(findings.embedded, onward) - _with_chains(findings.linked, onward)
    for line, source, target in findings.redirects:
        status = findings.statuses.get(source, _TEMPORARY)
        if source in assets:
            rows.skipped += 1
        else:
            rows.add(line - lines, source, [target], status=status if status // 100 == 3 else _TEMPORARY)
    pages = _with_chains(findings.linked | (onward.keys() - assets), onward) - onward.keys()
    for page in sorted(pages & findings.statuses.keys()):
        if page.lower().startswith(("http://", "https://")):
            status = findings.statuses[page]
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
