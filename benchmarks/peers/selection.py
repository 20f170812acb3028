"""Text in, capped PageRank selection out, as an expert in each stack would write it.

    python selection.py STACK LINKS CAP N        prints url, score, domain

A file with a header is a crawler's raw output, to be normalised and rid of nofollow links. One without is
taken to be clean, which spares these scripts work that linkkit still does.
"""

import sys

DAMPING, TOLERANCE = 0.85, 1e-9
# Only URLs that fail this test are worth parsing in Python.
PLAIN = r"^https?://[a-z][a-z0-9.-]*[a-z](/([\w~-][\w.~-]*)?)+$"
NOFOLLOW = r"(?i)\b(?:nofollow|ugc|sponsored)\b"
HOST = r"^https?://(\[[^\]]*\]|[^/:]*)"


def normal(url):
    from ada_url import URL

    try:
        parsed = URL(url)
    except ValueError:
        return None
    if parsed.protocol not in ("http:", "https:") or parsed.hostname in ("http", "https"):
        return None
    parsed.username = parsed.password = ""
    return parsed.href


def domains_of(hosts):
    from publicsuffixlist import PublicSuffixList

    suffixes = PublicSuffixList(only_icann=True)
    bare = [host.rstrip(".") for host in hosts]
    return [host if host[-1:].isdigit() else suffixes.privatesuffix(host) or host for host in bare]


def power_method(sources, targets, count):
    import numpy as np
    from scipy.sparse import csr_array

    inlinks = csr_array((np.ones(len(sources), bool), (targets, sources)), shape=(count, count))
    inlinks.data = DAMPING / np.bincount(inlinks.indices, minlength=count)[inlinks.indices]
    ranks = np.full(count, 1 / count)
    while True:
        step = inlinks @ ranks
        step += (1 - step.sum()) / count
        change, ranks = np.abs(step - ranks).sum(), step
        if change * DAMPING / (1 - DAMPING) < TOLERANCE:
            return ranks


def polars_scipy(path, raw, cap, budget):
    import numpy as np
    import polars as pl

    ends = pl.col("source", "target")
    rows = pl.scan_csv(
        path, separator="\t", quote_char=None, infer_schema=False, has_header=raw,
        new_columns=None if raw else ["source", "target"],
    )  # fmt: skip
    if raw:
        follow = ~pl.col("rel").str.contains(NOFOLLOW).fill_null(False)
        rows = rows.select("source", pl.col("target").str.split("#").list.first(), follow=follow)
    rows = rows.with_columns(ends.cast(pl.Categorical)).collect(engine="streaming")
    pages = pl.concat([rows["source"].unique(), rows["target"].unique()]).unique().drop_nulls()
    pages = pl.DataFrame({"code": pages.to_physical(), "url": pages.cast(pl.String)})
    if raw:
        odd = pages.filter(~pl.col("url").str.contains(PLAIN))["url"]
        pages = pages.with_columns(pl.col("url").replace(odd, pl.Series([*map(normal, odd)]))).drop_nulls()
        pages = pages.with_columns(id=pl.col("url").rank("dense") - 1)
        rows = rows.drop_nulls()
    else:
        pages = pages.sort("code").with_row_index("id")
    ids = np.full(max(rows.select(ends.to_physical().max()).row(0)) + 1, -1, np.int32)
    ids[pages["code"]] = pages["id"]
    sources, targets = (ids[rows[end].to_physical().to_numpy()] for end in ("source", "target"))
    counts = (sources != targets) & (targets >= 0) & (rows["follow"].to_numpy() if raw else True)
    if raw:
        pages = pages.unique("id").sort("id")
    del rows
    is_candidate = np.zeros(len(pages), bool)
    is_candidate[sources] = is_candidate[targets[counts]] = True
    scores = power_method(sources[counts], targets[counts], len(pages))
    pages = pages.with_columns(score=scores, host=pl.col("url").str.extract(HOST)).filter(is_candidate)
    hosts = pages["host"].unique()
    return (
        pages.lazy()
        .join(pl.LazyFrame({"host": hosts, "domain": domains_of(hosts)}), on="host")
        .sort("score", descending=True)
        .filter(pl.int_range(pl.len()).over("domain") < cap)
        .select("url", "score", "domain")
        .head(budget)
        .collect()
        .rows()
    )


def duckdb_igraph(path, raw, cap, budget):
    import duckdb
    import igraph
    import numpy as np
    import pyarrow as pa

    db = duckdb.connect()
    db.execute("set preserve_insertion_order = false; set enable_progress_bar = false")
    names = ["source", "target", "rel"] if raw else ["source", "target"]
    columns = dict.fromkeys(names, "varchar")
    text = f"read_csv('{path}', sep='\t', quote='', header={raw}, columns={columns}, auto_detect=false)"
    follow = f"not regexp_matches(coalesce(rel, ''), '{NOFOLLOW}')"
    cells = (
        f"distinct source, split_part(target, '#', 1) target, {follow} follow" if raw else "*, true follow"
    )
    db.execute(f"create table rows as select {cells} from {text}")
    db.execute("create table texts as select source as text from rows union select target from rows")
    if raw:
        odd = [
            text for (text,) in db.execute(f"from texts where not regexp_matches(text, '{PLAIN}')").fetchall()
        ]
        db.register("mended", pa.table({"text": odd, "url": [normal(text) or "" for text in odd]}))
        db.execute("""create table pages as select *, (dense_rank() over (order by url) - 1)::int id
            from (select text, coalesce(url, text) url from texts left join mended using (text))
            where url != ''""")
    else:
        db.execute(
            "create table pages as select text, text url, (row_number() over () - 1)::int id from texts"
        )
    db.execute("""create table links as
        select s.id as source, t.id as target, follow and s.id != t.id as counts
        from rows join pages s on source = s.text left join pages t on target = t.text; drop table rows""")
    links = db.execute(
        f"select {'distinct' if raw else ''} source, target from links where counts"
    ).fetchnumpy()
    (count,) = db.execute("select max(id) + 1 from pages").fetchone()
    graph = igraph.Graph(count, np.column_stack([links["source"], links["target"]]), directed=True)
    is_candidate = np.zeros(count, bool)
    is_candidate[db.execute("select distinct source from links").fetchnumpy()["source"]] = True
    is_candidate[links["target"]] = True
    scores = pa.table({"id": np.arange(count), "score": np.array(graph.pagerank(damping=DAMPING))})
    db.register("scores", scores.filter(is_candidate))
    db.execute(f"""create table ranked as select {"distinct" if raw else ""} url, score,
        regexp_extract(url, '{HOST}', 1) host from pages join scores using (id)""")
    hosts = [host for (host,) in db.execute("select distinct host from ranked").fetchall()]
    db.register("hosts", pa.table({"host": hosts, "domain": domains_of(hosts)}))
    return db.execute(f"""select url, score, domain from ranked join hosts using (host)
        qualify row_number() over (partition by domain order by score desc) <= {cap}
        order by score desc limit {budget}""").fetchall()


def pandas_networkx(path, raw, cap, budget):
    import csv

    import networkx as nx
    import pandas as pd

    rows = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, na_filter=False, dtype="category")
    for end in ("source", "target"):
        texts = rows[end].cat.categories
        pages = texts.str.partition("#").get_level_values(0)
        urls = pages.map({page: normal(page) for page in pages.unique()})
        rows[end] = urls.to_numpy(object)[rows[end].cat.codes]
    links = rows[rows.target.notna() & (rows.source != rows.target) & ~rows.rel.str.contains(NOFOLLOW)]
    graph = nx.from_pandas_edgelist(links.drop_duplicates(["source", "target"]), create_using=nx.DiGraph)
    graph.add_nodes_from(rows.source.unique())
    candidates = list(graph)
    graph.add_nodes_from(rows.target.dropna().unique())
    # networkx stops when a step changes the ranks by less than n times its tolerance.
    step = TOLERANCE * (1 - DAMPING) / DAMPING / len(graph)
    scores = pd.Series(nx.pagerank(graph, DAMPING, max_iter=1000, tol=step))[candidates]
    pages = scores.sort_values(ascending=False).rename_axis("url").reset_index(name="score")
    hosts = pages.url.str.extract(HOST, expand=False)
    pages["domain"] = hosts.map(dict(zip(hosts.unique(), domains_of(hosts.unique()), strict=True)))
    return pages.groupby("domain").head(cap).head(budget).itertuples(index=False)


if __name__ == "__main__":
    stack, path, cap, budget = sys.argv[1:]
    with open(path) as file:
        has_header = file.readline().startswith("source")
    for row in globals()[stack](path, has_header, int(cap), int(budget)):
        print(*row, sep="\t")
