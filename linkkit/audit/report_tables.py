"""The report's long tables, in the form in which report.js reads them."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.audit.findings import MOST_CLICKS, by_target
from linkkit.audit.result import Audit
from linkkit.writers.text import visible

MOST_ROWS = 250_000
_LONGEST_TEXT = 200

TITLES = {
    "broken": ("Broken URLs", "URLs that the site links to, and that answered with an error."),
    "broken_links": ("Links to the broken URLs", "Each link to change, with the page that it is on."),
    "unanswered": ("Unanswered links", "Links to URLs that gave the crawler no answer."),
    "redirects": ("Redirects", "Loops come first, and then the longest chains."),
    "redirected_links": ("Links to redirects", "Each link to change, with the URL that it should name."),
    "orphans": ("Orphan pages", "Pages that no path of links reaches from the home page."),
    "sitemap_faults": ("Faulty sitemap URLs", "URLs in the sitemap that cannot be indexed."),
    "deep": ("Deep pages", f"Pages that are over {MOST_CLICKS} clicks from the home page."),
    "dead_ends": ("Dead ends", "Pages with no link to the rest of the site."),
    "noindex": ("Noindex pages", "Pages that ask search engines to leave them out."),
    "pages": ("All pages", "PageRank is each page's share of the whole site's."),
}

# Each column's heading, and how the script shows it.
_COLUMNS = {
    "url": ("URL", "url"),
    "source": ("On the page", "url"),
    "target": ("URL", "url"),
    "via": ("Linked as", "url"),
    "final": ("Leads to", "url"),
    "redirects_to": ("Redirects to", "url"),
    "chain": ("Chain", "chain"),
    "anchor": ("Link text", "text"),
    "status": ("Status", "code"),
    "final_status": ("Final status", "code"),
    "redirects": ("Steps", "count"),
    "pages": ("Linking pages", "count"),
    "depth": ("Depth", "count"),
    "inlinks": ("Inlinks", "count"),
    "outlinks": ("Outlinks", "count"),
    "pagerank": ("PageRank", "share"),
    "loop": ("Loop", "flag"),
    "noindex": ("Noindex", "flag"),
    "in_sitemap": ("In sitemap", "flag"),
}
_OF_PAGES = ["url", "status", "depth", "inlinks", "outlinks", "pagerank"]


def report_tables(audit: Audit, origin: str) -> dict[str, dict[str, Any]]:
    """The tables that have rows, by their keys in TITLES. URLs at `origin` are cut down to their paths."""
    tables = {
        "broken": by_target(audit.broken),
        "broken_links": audit.broken.select(["source", "anchor", "target", "status", "via"]),
        "unanswered": audit.unanswered.select(["source", "anchor", "target", "via"]),
        "redirects": audit.to_table("redirects").select(
            ["chain", "redirects", "loop", "status", "final_status", "inlinks"]
        ),
        "redirected_links": audit.redirected_links.select(["source", "anchor", "target", "final"]),
        "orphans": audit.orphans.select([*_OF_PAGES, "in_sitemap"]),
        "sitemap_faults": audit.sitemap_faults.select(["url", "status", "redirects_to", "noindex"]),
        **{
            name: getattr(audit, name).select(_OF_PAGES) for name in ("deep", "dead_ends", "noindex", "pages")
        },
    }
    return {name: _packed(table, origin) for name, table in tables.items() if len(table)}


def _packed(table: pa.Table, origin: str) -> dict[str, Any]:
    shown = table.slice(0, MOST_ROWS)
    names = [name for name in table.column_names if shown[name].null_count < len(shown)]
    columns = [_column(name, shown[name].combine_chunks(), origin) for name in names]
    return {"total": len(table), "columns": columns}


def _column(name: str, values: pa.Array, origin: str) -> dict[str, Any]:
    """A column of text lists each distinct text once, and its `values` are places in that list."""
    heading, kind = _COLUMNS[name]
    column = {"heading": heading, "kind": kind}
    if kind == "share":
        return {**column, "values": [float(f"{share:.4g}") for share in values.to_pylist()]}
    if kind in ("code", "count", "flag"):
        return {**column, "values": values.cast(pa.int64()).to_pylist()}
    encoded = values.fill_null("").dictionary_encode()
    if kind == "text":
        cut = pc.utf8_slice_codeunits(encoded.dictionary, 0, _LONGEST_TEXT)
        texts = [visible(text) for text in cut.to_pylist()]
    else:
        texts = pc.replace_substring_regex(encoded.dictionary, rf"(^| )\Q{origin}/\E", r"\1/").to_pylist()
    return {**column, "texts": texts, "values": encoded.indices.to_pylist()}
