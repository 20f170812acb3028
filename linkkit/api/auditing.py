"""Auditing a site: its table of pages, and what is wrong with its links."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import to_numpy, with_columns
from linkkit._runtime.files.guard import CRAWL_STORE, CRAWL_WARCS, store_or_path
from linkkit._runtime.text import counted
from linkkit.api import scores
from linkkit.api.sources import CompressedSource, Loadable, Source, StoreSource, open_source, reopen_source
from linkkit.audit.baseline import read_baseline
from linkkit.audit.checks import audit_site
from linkkit.audit.pages import Pages, click_depths, find_home, page_table
from linkkit.audit.result import Audit
from linkkit.errors import InputError, UsageError
from linkkit.graph import Graph, Merge
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.rank.scoring import best_first
from linkkit.readers import expand_paths
from linkkit.readers.io.paths import is_site
from linkkit.readers.sitemaps import read_sitemap
from linkkit.resolve.details import records_of
from linkkit.store.manifest import is_store
from linkkit.structure.components import bow_tie

log = logging.getLogger(__name__)

Sitemaps = StrPath | Sequence[StrPath]
# Each of these would change what a link or a page is, and so make the findings untrue of the site.
_NOT_FOR_AUDITS = ("level", "undirected", "reverse", "cross_domain_only", "keep_redirects")
_COMPRESSED_NOTE = (
    "A compressed graph holds only the links that count for PageRank, so faults in nofollow links and "
    "permanent redirects may be missed."
)


def pages(
    crawl: Graph | Source | Loadable,
    home: str | None = None,
    sitemap: Sitemaps = (),
    options: GraphOptions | None = None,
    reading: ReadOptions | None = None,
    since: datetime | None = None,
) -> Pages:
    """A row for each URL of a crawl, with its status, its depth from `home`, its links and its PageRank.

    `since` keeps the pages that were found new, changed or gone since that time, by default in UTC.
    """
    listed = _read_sitemaps(sitemap)
    if isinstance(crawl, Graph):
        _refuse_options(options, reading)
        source = reopen_source(crawl) if _has_folded_redirects(crawl) or crawl.has_texts else None
        graph, unfolded = _graphs(source, crawl.options) if source else (crawl, crawl)
    else:
        reading, home = served_at(crawl, home, reading or ReadOptions())
        source = crawl if isinstance(crawl, Source) else open_source(crawl, reading)
        graph, unfolded = _graphs(source, options or source.defaults)
    if listed and graph.nodes.kind != "url":
        raise UsageError("`sitemap` lists URLs, and this graph's nodes are not URLs")
    depths = None if home is None else click_depths(unfolded, find_home(unfolded, str(home)))
    table = page_table(graph, unfolded, scores.score(graph).values, depths, listed)
    regions = [bow_tie(graph).cast(pa.string()), pa.nulls(len(table) - graph.node_count, pa.string())]
    table = table.add_column(table.column_names.index("fetched_at"), "bow_tie", pa.concat_arrays(regions))
    if since is not None:
        if table["changed_at"].null_count == len(table):
            log.warning("`since` keeps nothing, as no page of this crawl has the time of a successful fetch")
        since = since.replace(tzinfo=since.tzinfo or UTC).astimezone(UTC)
        table = table.filter(pc.field("changed_at") >= since)
    segments = source.segments() if source and graph.has_texts else ()
    records = records_of(table["url"].combine_chunks(), graph.nodes, segments)
    if isinstance(source, StoreSource) and Path(source.name).name == CRAWL_STORE:
        records["warc"] = _as_now_in(Path(source.name).absolute().with_name(CRAWL_WARCS), records["warc"])
    return Pages(with_columns(table, **records).take(best_first(to_numpy(table["pagerank"]))))


def _as_now_in(folder: Path, warcs: pa.ChunkedArray) -> pa.ChunkedArray:
    """The paths of a crawl's own WARC files as they are today, since its folder may have been moved."""

    def current(path: str) -> str:
        moved = folder / Path(path).name
        return str(moved) if Path(path).parent.name == CRAWL_WARCS and moved.is_file() else path

    stored = warcs.unique().drop_null()
    paths = [current(path) for path in stored.to_pylist()]
    return pa.chunked_array([pa.array(paths, warcs.type)]).take(pc.index_in(warcs, stored))


def audit(
    crawl: Graph | Source | Loadable,
    home: str | None = None,
    sitemap: Sitemaps = (),
    options: GraphOptions | None = None,
    reading: ReadOptions | None = None,
    baseline: StrPath | None = None,
) -> Audit:
    """Audit the site of the page `home`, which by default is the crawl's one seed.

    The option `sites` names the site's other hosts. `baseline` is the JSON of an earlier audit.
    A `Graph` has no nofollow links and no anchor text, so the data that it was loaded from is read again.
    """
    if isinstance(crawl, Graph):
        _refuse_options(options, reading)
        options, crawl = crawl.options, reopen_source(crawl)
        if crawl is None:
            raise UsageError("an audit needs a whole crawl of URLs; pass its path or table, not this graph")
    options = options or GraphOptions()
    for name in _NOT_FOR_AUDITS:
        if getattr(options, name) != getattr(GraphOptions(), name):
            raise UsageError(f"`{name}` does not go with an audit, which looks at each page's own links")
    listed = _read_sitemaps(sitemap)
    earlier = None if baseline is None else read_baseline(baseline)
    reading, home = served_at(crawl, home, replace(reading or ReadOptions(), anchors=True))
    source = crawl if isinstance(crawl, Source) else open_source(crawl, reading)
    if source.kind not in ("url", None):
        raise InputError(source.name, "an audit needs links between URLs, such as https://example.com/")
    whole = replace(options, sites=())  # links to other sites are audited too
    if is_folder := _is_html_folder(source.name):
        # Each file must be mended by itself, even if another has the same text.
        whole = replace(whole, keep_duplicates=True, strip_params=())
    graph, unfolded = _graphs(source, whole)
    every_link = source.pages(replace(whole, keep_redirects=True, keep_nofollow=True), anchors=True)
    found = audit_site(graph, unfolded, every_link, home, options.sites, listed, is_folder)
    if isinstance(source, CompressedSource):
        found = replace(found, notes=(_COMPRESSED_NOTE, *found.notes))
    if source.rows.bad:
        unread = f"The input has {counted(source.rows.bad, 'bad row')}, such as links that are no URLs"
        found = replace(found, notes=(*found.notes, f"{unread}. 'linkkit info --rejects' lists them."))
    return found if earlier is None else found.against(earlier)


def served_at(crawl: object, home: str | None, reading: ReadOptions) -> tuple[ReadOptions, str | None]:
    """How to read a crawl, and its home page, which by default is where a folder of HTML is served."""
    if not (home and isinstance(crawl, str | os.PathLike) and _is_html_folder(crawl)):
        return reading, home
    from linkkit.readers.folders import start_page

    return replace(reading, base_url=reading.base_url or home), start_page(home)


def _is_html_folder(path: StrPath) -> bool:
    return not is_store(Path(store_or_path(path))) and is_site(os.fspath(path))


def _graphs(source: Source, options: GraphOptions) -> tuple[Graph, Graph]:
    """The graph under these options, and the same with its redirects kept as links."""
    graph = source.graph(options)
    if not _has_folded_redirects(graph):
        return graph, graph
    return graph, source.graph(replace(options, keep_redirects=True))


def _has_folded_redirects(graph: Graph) -> bool:
    if graph.options.level != "page" or graph.options.keep_redirects:
        return False
    return bool(graph.nodes.count_merged(Merge.REDIRECT) or len(graph.redirects))


def _refuse_options(options: GraphOptions | None, reading: ReadOptions | None) -> None:
    if options or reading:
        raise UsageError("a Graph is built already; pass `options` and `reading` when you load it")


def _read_sitemaps(paths: Sitemaps) -> list[str]:
    urls: list[str] = []
    indexes = []
    patterns = [paths] if isinstance(paths, str | os.PathLike) else paths
    for path in expand_paths(patterns) if patterns else ():
        sitemap = read_sitemap(path)
        if sitemap.is_index:
            indexes.append(path)
        else:
            urls += sitemap.urls
    if indexes and not urls:
        raise InputError(indexes[0], "it is an index; download the sitemaps that it lists, and pass those")
    return urls
