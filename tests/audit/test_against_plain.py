"""Every finding, and every depth, agrees with a plain and independent reading."""

import random
from collections import Counter

import networkx as nx
import pandas as pd
import pytest

from linkkit import api
from tests.audit.plain import PlainCrawl, comparable, plain_audit, read_screaming_frog, read_warc
from tests.graphs import SAMPLES

with_and_without_merging = pytest.mark.parametrize("options", [None, api.GraphOptions(keep_duplicates=True)])


def assert_agrees(data, crawl, home, options=None):
    expected, depths = plain_audit(crawl, home)
    source = api.open_source(data, api.ReadOptions(anchors=True))
    audit = api.audit(source, home, options=options)
    assert comparable(audit.to_dict()) == expected
    written = {link[:3] for link in crawl.links}
    for link in audit.broken.to_pylist():
        assert (link["source"], link["via"] or link["target"], link["anchor"]) in written
    assert {page["url"]: page["depth"] for page in audit.pages.to_pylist()} == {
        url: depths.get(url) for url in audit.pages["url"].to_pylist()
    }
    table = api.pages(source, home, options=options).to_table().to_pylist()
    assert {page["url"]: page["status"] for page in table if page["status"] is not None} == crawl.status
    return expected


def test_the_sample_site():
    path = SAMPLES / "site.csv"
    found = assert_agrees(path, read_screaming_frog(path), "https://nursery.example/")
    assert Counter({name: len(items) for name, items in found.items()}) == Counter(
        broken=19, redirects=4, orphans=1, deep=5, dead_ends=1
    )


@pytest.mark.parametrize(
    ("name", "home", "counts"),
    [
        ("screamingfrog-2017.csv", "https://data-seo.fr/", {"redirects": 55}),
        ("screamingfrog-2025.csv", "https://semantic-suggestion.ecotechlab.fr/", {"broken": 46}),
    ],
)
@with_and_without_merging
def test_screaming_frog_exports(public_data, name, home, counts, options):
    path = public_data / "exports" / name
    found = assert_agrees(path, read_screaming_frog(path), home, options)
    assert {name: len(found[name]) for name in counts} == counts


@with_and_without_merging
def test_the_iana_archive(public_data, options):
    path = public_data / "warc/iana.warc.gz"
    found = assert_agrees(path, read_warc(path), "http://www.iana.org/", options)
    assert len(found["redirects"]) == 4


def random_site(seed):
    """Few links and many redirects, so that there are long paths, orphans, chains and loops."""
    rng = random.Random(seed)
    urls = [
        f"https://{host}.example/{number:02}"
        for host in ("a", "b")
        for number in range(18 if host == "a" else 3)
    ]
    crawl, rows = PlainCrawl(), []
    for url in urls:
        status = 200 if url == urls[0] else rng.choice([200] * 9 + [301, 301, 302, 302, 404, 500, 0])
        crawl.status[url] = status
        links = []
        if status == 200:
            crawl.read.add(url)
            targets = rng.choices(urls, k=4 if url == urls[0] else rng.randrange(4))
            links = [(url, target, rng.choice("xy"), rng.random() < 0.85) for target in targets]
            crawl.links += links
        elif status // 100 == 3:
            crawl.location[url] = rng.choice(urls[:18])
            links = [(url, crawl.location[url], "", True)]
        rows += [(*link[:3], not link[3], status) for link in links] or [(url, "", "", False, status)]
    return (
        crawl,
        pd.DataFrame(rows, columns=["source", "target", "anchor", "nofollow", "fetch_status"]),
        urls[0],
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_sites(seed):
    crawl, frame, home = random_site(seed)
    assert_agrees(frame, crawl, home)


@pytest.mark.parametrize("seed", range(10))
def test_leaks_and_flows_are_those_of_pagerank_on_the_site(seed):
    crawl, frame, home = random_site(seed)
    folded = api.load(frame).to_table().to_pylist()
    site = nx.DiGraph(
        (source, target)
        for source, target in map(dict.values, folded)
        if "//a." in source or source in crawl.location
    )
    own = [url for url in api.load(frame).nodes.names.to_pylist() if "//a." in url]
    site.add_nodes_from(own)
    scores = nx.pagerank(site, personalization=dict.fromkeys(own, 1), tol=1e-13, max_iter=1000)
    flows = Counter()
    for source, target in site.edges:
        if source not in crawl.location:
            end = crawl.chain(target)[-1]
            is_error = crawl.status[end] >= 400 or end in crawl.location
            kind = "other_sites" if "//b." in end else "errors" if is_error else "kept"
            flows[kind] += scores[source] / site.out_degree(source)
    audit = api.audit(frame, home)
    shares = {
        kind: pytest.approx(flows[kind] / flows.total(), abs=1e-7) for kind in ("other_sites", "errors")
    }
    assert audit.leaks == {**shares, "noindex": None}
    assert sum(sum(one["flows"].values()) for one in audit.sections) == pytest.approx(1)
    assert sum(one["pages"] for one in audit.sections) == len(audit.pages)
