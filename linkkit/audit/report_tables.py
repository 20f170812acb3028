"""The report's long tables, in the form in which audit.js reads them."""

import re
import unicodedata
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import to_numpy
from linkkit.audit.findings import MOST_CLICKS, by_target
from linkkit.audit.lists import AuditLists
from linkkit.audit.redirects import flat_chains
from linkkit.rank.scoring import round_digits
from linkkit.writers.text import rewritten, visible_texts

MOST_ROWS = 250_000
_LONGEST_TEXT = 200
_NON_ASCII_ESCAPES = "(?:%[89A-F][0-9A-F])+"

TITLES = {
    "broken": ("Broken URLs", "URLs that the site links to, and that answered with an error."),
    "broken_links": ("Links to the broken URLs", "Each link to change, with the page that it is on."),
    "broken_resources": ("Broken resources", "Images, scripts, styles and media that do not load."),
    "soft_404s": ("Probably missing pages", 'Links to pages that say "not found" under a status of 200.'),
    "broken_fragments": ("Broken fragments", "Links to an id that the page does not have."),
    "refused": ("Refused links", "Links to other sites that turned the crawler away."),
    "unanswered": ("Unanswered links", "Links to URLs that gave the crawler no answer."),
    "redirects": ("Redirects", "Loops come first, and then the longest chains."),
    "redirected_links": ("Links to redirects", "Each link to change, with the URL that it should name."),
    "orphans": ("Orphan pages", "Pages that no path of links reaches from the home page."),
    "sitemap_faults": ("Faulty sitemap URLs", "URLs in the sitemap that cannot be indexed."),
    "deep": ("Deep pages", f"Pages that are over {MOST_CLICKS} clicks from the home page."),
    "dead_ends": ("Dead ends", "Pages with no link to the rest of the site."),
    "noindex": ("Noindex pages", "Pages that ask search engines to leave them out."),
    "blocked": ("Blocked by robots.txt", "URLs of the site that the crawler was not allowed to fetch."),
    "unfetched": ("Not fetched", "All the site's URLs that the crawl did not fetch, and why."),
    "files": ("Linked files", "Images, documents and other files that the site links to."),
    "pages": ("All pages", "PageRank is each page's share of the whole site's."),
}

# Each column's heading, and how the script shows it.
_COLUMNS = {
    "url": ("URL", "url"),
    "source": ("On the page", "url"),
    "target": ("Links to", "url"),
    "via": ("Linked as", "url"),
    "resource": ("Uses", "url"),
    "linked_from": ("Linked from", "url"),
    "final": ("Leads to", "url"),
    "redirects_to": ("Redirects to", "url"),
    "chain": ("Chain", "chain"),
    "anchor": ("Link text", "text"),
    "reason": ("Why", "text"),
    "status": ("Status", "code"),
    "final_status": ("Final status", "code"),
    "redirects": ("Steps", "count"),
    "pages": ("Linking pages", "count"),
    "in_navigation": ("In the navigation of", "pages"),
    "content_inlinks": ("From content", "count"),
    "depth": ("Depth", "count"),
    "inlinks": ("Inlinks", "count"),
    "outlinks": ("Outlinks", "count"),
    "pagerank": ("PageRank", "share"),
    "loop": ("Loop", "flag"),
    "noindex": ("Noindex", "flag"),
    "in_sitemap": ("In sitemap", "flag"),
}
_OF_PAGES = ["url", "status", "depth", "inlinks", "content_inlinks", "outlinks", "pagerank"]


def report_data(audit: AuditLists, origin: str) -> dict[str, Any]:
    """The tables that have rows, by their keys in TITLES.

    A URL may be in many rows and tables, so a column of text holds places in one list, `texts`. URLs at
    `origin` are cut down to their paths.
    """
    tables: dict[str, dict[str, Any]] = {}
    of_text: dict[str, list[dict[str, Any]]] = {"url": [], "chain": [], "text": []}
    for name, table in _tables(audit).items():
        shown, columns = table.slice(0, MOST_ROWS), []
        for field, values in zip(shown.column_names, shown.columns, strict=True):
            if values.null_count == len(values):
                continue
            heading, kind = _COLUMNS[field]
            columns.append(column := dict[str, Any](heading=heading, kind=kind))
            if kind in of_text:
                column["values"] = values.combine_chunks().cast(pa.large_string()).fill_null("")
                of_text[kind].append(column)
            elif kind == "share":
                column["values"] = _as_json(pa.array(round_digits(to_numpy(values), 4)))
            else:
                column["values"] = _as_json(values.combine_chunks().cast(pa.int64()))
        if columns:
            tables[name] = {"total": len(table), "columns": columns}
    texts: list[str] = []
    for kind, columns in of_text.items():
        encoded = pa.chunked_array([one["values"] for one in columns], pa.large_string()).dictionary_encode()
        for column, chunk in zip(columns, encoded.chunks, strict=True):
            column["values"] = _as_json(pc.add(chunk.indices, len(texts)))
        texts += _as_shown(encoded.combine_chunks().dictionary, kind, origin).to_pylist()
    return {"origin": origin, "tables": tables, "texts": texts}


def readable_url(url: str) -> str:
    """The URL with its escaped letters and digits spelled out, as an address bar shows it (RFC 3987).

    Other characters stay escaped, since spaces and direction marks could make one URL pass for another.
    """

    def spelled_out(escapes: re.Match[str]) -> str:
        try:
            text = unquote(escapes[0], errors="strict")
        except UnicodeDecodeError:
            return escapes[0]
        return "".join(c if unicodedata.category(c)[0] in "LMN" else quote(c) for c in text)

    return re.sub(_NON_ASCII_ESCAPES, spelled_out, url)


def _tables(audit: AuditLists) -> dict[str, pa.Table]:
    def of_links(links: pa.Table) -> pa.Table:
        order = ("source", "anchor", "target", "via", "final", "status")
        shown = links.select([name for name in order if name in links.column_names])
        return shown.append_column("in_navigation", pc.if_else(links["in_navigation"], links["pages"], None))

    chains = ["chain", "redirects", "loop", "status", "final_status", "inlinks", "linked_from"]
    return {
        "broken": by_target(audit.broken).rename_columns({"target": "url"}),
        "broken_links": of_links(audit.broken),
        "broken_resources": of_links(audit.broken_resources).rename_columns({"target": "resource"}),
        **{
            name: of_links(getattr(audit, name))
            for name in ("soft_404s", "broken_fragments", "unanswered", "refused")
        },
        "redirects": flat_chains(audit.redirects).select(chains),
        "redirected_links": of_links(audit.redirected_links),
        "orphans": audit.orphans.select([*_OF_PAGES, "in_sitemap"]),
        "sitemap_faults": audit.sitemap_faults.select(["url", "status", "redirects_to", "noindex"]),
        "deep": audit.deep.select(_OF_PAGES),
        "dead_ends": audit.dead_ends.select(_OF_PAGES),
        "noindex": audit.noindex.select(_OF_PAGES),
        "blocked": audit.blocked,
        "unfetched": audit.unfetched,
        "files": audit.files.select(["url", "status", "depth", "inlinks"]),
        "pages": audit.pages.select(_OF_PAGES),
    }


def _as_json(numbers: pa.Array) -> str:
    """The text of a JSON array, which Arrow makes several times faster than `json` does."""
    cells = pa.ListArray.from_arrays([0, len(numbers)], numbers.cast(pa.string()).fill_null("null"))
    return f"[{pc.binary_join(cells, ',')[0]}]"


def _as_shown(values: pa.Array, kind: str, origin: str) -> pa.Array:
    if kind == "text":
        return visible_texts(pc.utf8_slice_codeunits(values, 0, _LONGEST_TEXT))
    values = rewritten(values, _NON_ASCII_ESCAPES, readable_url)
    if kind == "chain":
        return pc.replace_substring_regex(values, rf"(^| )\Q{origin}/\E", r"\1/")
    paths = pc.utf8_replace_slice(values, 0, len(origin), "")
    return pc.if_else(pc.starts_with(values, f"{origin}/"), paths, values)
