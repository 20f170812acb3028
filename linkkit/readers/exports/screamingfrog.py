"""Screaming Frog's All Inlinks and All Outlinks exports.

A row's status is its destination's, so what became of a page is known only from other rows, anywhere
in the file. Redirects, statuses and what each page embeds therefore come in last pieces of their own.
"""

import re
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Ints, to_numpy, with_columns
from linkkit.crawl.answers import is_redirect
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields import headers
from linkkit.readers.fields.cells import ENDS, CellPiece, Cells, mask
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import events_of_targets, link_rows, status_or_none
from linkkit.readers.rows import Piece, Rows, linkless
from linkkit.urls.names import matches

# Each column's names in English, French, German, Spanish and Italian, as `headers.key` spells them.
COLUMNS = {
    role: names.split()
    for role, names in {
        "source": "source from de quelle von fuente origen desde fonte sorgente da",
        "target": "destination to à vers ziel nach destino hasta destinazione a",
        "type": "type typ tipo",
        "target_status": "statuscode codedestatut codehttp códigodeestado códigoderespuesta codicedistato",
        "status_text": "status statut état estado stato",
        "place": "linkposition positiondulien posicióndelenlace posizionedellink posizionelink",
        "follow": "follow suivre folgen seguir segui",
        "rel": "rel",
        "anchor": "anchor anchortext ancrage ancre textedancrage textedancre anker ankertext linktext ancla "
        "textodeancla textoancla anclaje textodeanclaje ancora àncora ancoraggio testodiancoraggio",
    }.items()
}
_ALT_TEXT = ("alttext", "textealt", "textoalt", "testoalt")
# The landmark that each of the export's link positions stands for, by how its name starts.
_LANDMARKS = {
    "nav": "nav",
    "header": "head|en-?tête|kopf|encabez|cabecera|intestaz",
    "footer": "foot|pie|piè|fuß|fuss",
    "aside": "aside|side|barr[ea]|seiten",
}
_TEMPORARY = 302
_WEB = "^(?i:https?)://"


class _RowType(IntEnum):
    OTHER = 0
    LINK = 1
    REDIRECT = 2
    EMBEDDED = 3


_TYPES = {
    # A page that leads on by a script or a meta tag has answered 200, so it only links there.
    _RowType.LINK: re.compile(r"^a?href$|h[yi]per|ipertest|refresh|javascript.|.javascript"),
    _RowType.REDIRECT: re.compile(r"redire|hsts|weiterleitung|umleitung|reindirizz"),
    _RowType.EMBEDDED: re.compile(
        r"^(?:css|js|javascript|img|imagen?|immagine|bild|font|vid[eé]o|audio|swf)$"
    ),
}


def is_header(names: Sequence[str]) -> bool:
    """Whether these could be an export's column names, in any of its languages."""
    has = headers.find_roles(COLUMNS, names).keys()
    return has >= {*ENDS, "type"} and not has.isdisjoint(["target_status", "follow"])


def is_export(names: Sequence[str], types: Iterable[str]) -> bool:
    """Whether a table with these columns, and these first values in its column of types, is an export."""
    if not set(_ALT_TEXT).isdisjoint(map(headers.key, names)):
        return is_header([*names, "type"]) or is_header([*names, "follow"])
    return is_header(names) and any(map(_row_type, types))


def roles(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    found = headers.find_roles(COLUMNS, names)
    for role, choice in (("source", options.source_column), ("target", options.target_column)):
        if choice:
            found[role] = headers.position_of(choice, names, role)
    if missing := [COLUMNS[role][0].title() for role in (*ENDS, "type") if role not in found]:
        raise headers.ColumnError(
            f"Screaming Frog's {missing[0]} column is not among {headers.listed(names)}"
        )
    return {role: found[role] for role in COLUMNS if role in found}


class _Findings(NamedTuple):
    """What some rows say of pages other than their source."""

    destinations: pa.Table
    """`url`, `status`, `is_linked`, `is_blocked`, and `is_other` for an image, a canonical or the like."""
    embeddings: pa.Table
    """The `source` and `target` of each row of an image, a script or the like."""
    linking: pa.Table
    """The `source` of each hyperlink."""
    redirects: pa.Table
    """`source`, `target`, `line` and `may_be_link`.

    Old versions write a redirect as a link whose anchor is `Redirect`, which a real link's may be too.
    """


def pieces(parts: Iterable[CellPiece], notation: Notation) -> Generator[Piece, None, None]:
    findings, lines = [], 0
    for rows, found in resources.imap(lambda part: _parse(part(), notation), parts):
        redirects = with_columns(found.redirects, line=pc.add(found.redirects["line"], lines))
        findings.append(found._replace(redirects=redirects))
        lines += rows.line_count
        yield partial(replace, rows)
    if findings:
        whole = _Findings(*map(pa.concat_tables, zip(*findings, strict=True)))
        yield from _closing_pieces(whole, lines, notation.options.anchors)


def _parse(cells: Cells, notation: Notation) -> tuple[Rows, _Findings]:
    cells.reject_missing("type", *ENDS)
    cells.convert("type", _row_type, pa.int8())
    types = to_numpy(cells.columns.pop("type").fill_null(_RowType.OTHER))
    may_be_link = np.zeros(len(types), bool)
    if "anchor" in cells.columns:
        may_be_link = mask(pc.equal(cells.columns["anchor"], "Redirect")) & (types == _RowType.LINK)
        if not notation.options.anchors:
            del cells.columns["anchor"]
    types = np.where(may_be_link, _RowType.REDIRECT, types)

    def ends_of(row_type: _RowType) -> pa.Table:
        return pa.table({end: cells.columns[end].filter(types == row_type).cast(pa.string()) for end in ENDS})

    moved = types == _RowType.REDIRECT
    linking = cells.columns["source"].filter(types == _RowType.LINK).unique().cast(pa.string())
    findings = _Findings(
        _destinations(cells, types),
        ends_of(_RowType.EMBEDDED),
        pa.table({"source": linking}),
        with_columns(ends_of(_RowType.REDIRECT), line=cells.lines[moved], may_be_link=may_be_link[moved]),
    )
    cells.skipped = cells.drop(types != _RowType.LINK) - len(findings.redirects)
    if "place" in cells.columns:
        cells.convert("place", _place, pa.string())
    return link_rows(cells, notation), findings


def _row_type(text: str) -> int:
    return next((kind for kind, pattern in _TYPES.items() if pattern.search(text.lower())), _RowType.OTHER)


def _place(position: str) -> str:
    found = (name for name, opening in _LANDMARKS.items() if re.match(opening, position.lower()))
    return f"{next(found, 'main')}: a"


def _destinations(cells: Cells, types: Ints) -> pa.Table:
    statuses, is_blocked = pa.nulls(len(types), pa.int16()), np.zeros(len(types), bool)
    if "target_status" in cells.columns:
        cells.convert("target_status", status_or_none, pa.int16())
        statuses = cells.columns.pop("target_status")
    if "status_text" in cells.columns:  # in any language, it names the file
        is_blocked = cells.take_flags("status_text", lambda text: "robots.txt" in text.lower())
    columns = {
        "url": cells.columns["target"],
        "status": pc.if_else(is_blocked, None, statuses),
        "is_linked": types == _RowType.LINK,
        "is_other": (types == _RowType.EMBEDDED) | (types == _RowType.OTHER),
        "is_blocked": is_blocked,
    }
    return _by_url(pa.table(columns))


def _by_url(destinations: pa.Table) -> pa.Table:
    """One row for each URL, with its last status and any of its flags."""
    merges = [(name, "last" if name == "status" else "any") for name in destinations.column_names[1:]]
    merged = destinations.group_by("url", use_threads=False).aggregate(merges)
    return with_columns(merged.rename_columns(destinations.column_names), url=merged["url"].cast(pa.string()))


def _closing_pieces(findings: _Findings, lines: int, anchors: bool) -> list[Piece]:
    """The redirects, and then the status of each page. Their lines are counted back from the file's end."""
    known, sources = _by_url(findings.destinations), findings.linking["source"]
    involved = pa.concat_arrays([findings.redirects[end].combine_chunks() for end in ENDS])
    nearby = known.filter(pc.is_in(known["url"], involved)).to_pylist()
    statuses = {row["url"]: row["status"] for row in nearby if row["status"] is not None}
    linked, others = ({row["url"] for row in nearby if row[flag]} for flag in ("is_linked", "is_other"))
    linking = set(sources.filter(pc.is_in(sources, involved)).to_pylist())

    rows, redirects = RowBuilder(anchors), []
    for source, target, line, may_be_link in zip(*findings.redirects.to_pydict().values(), strict=True):
        if may_be_link and (not is_redirect(statuses[source]) if source in statuses else source in linking):
            rows.add(line - lines, source, [target], anchors=["Redirect"])
            linked.add(target)
        else:
            redirects.append((line, source, target))
    onward = {source: target for _, source, target in redirects}
    assets = _with_chains(others, onward) - _with_chains(linked, onward)
    for line, source, target in redirects:
        status = statuses.get(source, _TEMPORARY)
        status = status if is_redirect(status) else _TEMPORARY
        rows.add(line - lines, source, [target], status=status, is_page=source not in assets)
    reached = _with_chains(linked | (onward.keys() - assets), onward)
    return [
        partial(rows.finish, 0),
        partial(_status_rows, known, reached, onward),
        partial(_resource_rows, findings.embeddings, sources),
    ]


def _status_rows(destinations: pa.Table, reached: Iterable[str], redirecting: Iterable[str]) -> Rows:
    """An implied row for each URL's status. The pages are those that links reach, through any redirects."""
    urls, statuses = destinations["url"], destinations["status"]
    is_page = mask(destinations["is_linked"]) | mask(pc.is_in(urls, _strings(reached)))
    has_status = mask(statuses.is_valid())
    events = np.where(has_status, events_of_targets(to_numpy(statuses.fill_null(0))), Event.BLOCKED)
    is_used = has_status | mask(destinations["is_blocked"])
    is_used &= matches(urls, _WEB) & ~mask(pc.is_in(urls, _strings(redirecting)))
    return Rows(
        linkless(urls, implied=True, status=statuses, event=events, is_page=is_page).filter(is_used), 0
    )


def _resource_rows(embeddings: pa.Table, linking: pa.ChunkedArray) -> Rows:
    """What each page embeds. An export with no such row at all may have been made without them."""
    uses = embeddings.filter(matches(embeddings["target"], _WEB))
    uses = uses.group_by("source", use_threads=False).aggregate([("target", "distinct")])
    sources = [*uses["source"].chunks, *linking.chunks] if len(uses) else []
    pages = pa.chunked_array(sources, pa.string()).unique()
    resources = pc.binary_join(uses["target_distinct"], "\n").take(pc.index_in(pages, uses["source"]))
    is_page = pc.is_in(pages, linking)
    return Rows(linkless(pages, implied=True, resources=resources.fill_null(""), is_page=is_page), 0)


def _strings(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def _with_chains(urls: set[str], onward: dict[str, str]) -> set[str]:
    """These URLs, and all that they redirect to."""
    reached = set(urls)
    for url in urls & onward.keys():
        while url in onward and onward[url] not in reached:
            reached.add(url := onward[url])
    return reached
