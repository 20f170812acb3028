import io
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit._runtime.arrays import to_numpy
from linkkit.generate import generate
from linkkit.generate.sites import Sites
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, node_order, normalise_names


def numbers(*arguments, **settings):
    table = generate(*arguments, numbers=True, **settings).stream().to_table()
    return table["source"].to_numpy(), table["target"].to_numpy()


@given(st.integers(2, 3000), st.integers(1, 5000), st.sampled_from([0, 0.1, 0.5, 1]), st.integers(-5, 5))
def test_exactly_the_links_asked_for_among_the_pages(pages, links, alpha, seed):
    sources, targets = numbers(pages, links, alpha=alpha, random_seed=seed)
    assert len(sources) == links
    assert (np.diff(sources) >= 0).all()
    assert (sources != targets).all()
    assert 0 <= min(sources.min(), targets.min()) <= max(sources.max(), targets.max()) < pages


@pytest.mark.parametrize(
    ("pages", "links"), [(2, 200_001), (50, 300_000), (200_000, 200_000), (10**9, 70_000)]
)
def test_very_dense_and_very_sparse_crawls_of_several_blocks(pages, links):
    sources, _ = numbers(pages, links)
    assert len(sources) == links
    assert (np.diff(sources) >= 0).all()


def test_it_looks_like_a_crawl():
    pages = 50_000
    sources, targets = numbers(pages, 500_000)
    hosts = hosts_of(Sites(pages, 0).urls(np.arange(pages)), "url")
    host_ids = to_numpy(hosts.indices)
    assert len(np.union1d(sources, targets)) > 0.999 * pages
    assert len(np.setdiff1d(targets, sources)) > 0.4 * pages
    assert (host_ids[sources] == host_ids[targets]).mean() > 0.6
    assert np.isin(sources * pages + targets, (sources + 2) * pages + targets).mean() > 0.5  # templates
    domains = domains_of(hosts.dictionary, False)
    for groups in (host_ids, domains.take(host_ids).to_pylist()):
        sizes = list(Counter(groups).values())
        assert max(sizes) > 50 * np.median(sizes)
    assert len(set(domains.to_pylist())) < len(domains)


@pytest.mark.parametrize("alpha", [0.1, 0.3, 0.5])
def test_a_fit_gives_back_the_exponent(linkkit, alpha):
    linkkit("generate", "--pages", 50_000, "--links", 400_000, "--alpha", alpha, "--numbers", "-o", "g.tsv")
    fit = linkkit("degrees", "g.tsv", "--in", "--fit", "--json").json
    assert fit["exponent"] == pytest.approx((2 - alpha) / (1 - alpha), abs=0.15)


def test_urls_are_normal_distinct_and_in_the_order_of_their_numbers():
    urls = Sites(200_000, 1).urls(np.arange(200_000))
    assert normalise_names(urls, "url")[0].to_pylist() == urls.to_pylist()
    assert len(urls.unique()) == len(urls)
    assert (node_order(urls, "url") == np.arange(len(urls))).all()


def test_urls_and_numbers_are_the_same_graph(linkkit):
    arguments = "generate", "--pages", 300, "--links", 2000
    urls = Sites(300, 0).urls(np.arange(300)).to_pylist()
    assert linkkit(*arguments).rows == [
        [urls[int(n)] for n in row] for row in linkkit(*arguments, "--numbers").rows
    ]


@pytest.mark.parametrize("naming", [[], ["--numbers"]])
def test_every_format_holds_the_same_rows(linkkit, naming):
    arguments = "generate", "--pages", 100, "--links", 700, "--header", *naming
    tsv = linkkit(*arguments)
    assert linkkit(*arguments, "--format", "csv").out.replace(",", "\t") == tsv.out
    table = pq.read_table(io.BytesIO(linkkit(*arguments, "--format", "parquet").raw))
    assert tsv.rows == [table.column_names, *([str(v) for v in row.values()] for row in table.to_pylist())]
    assert table["source"].type == (pa.int64() if naming else pa.string())


def test_only_the_seed_changes_the_bytes(linkkit):
    arguments = "generate", "--pages", 20_000, "--links", 200_000
    first = linkkit(*arguments, "--threads", 1, "--memory", "1M").raw
    assert linkkit(*arguments, "--threads", 3).raw == first
    assert linkkit(*arguments, "--random-seed", 1).raw != first


def test_its_pages_can_be_selected(linkkit):
    rows = linkkit("generate", "--pages", 2000).raw
    assert len(linkkit("select", "--unfetched", "--domain-cap", 1, "-n", 10, stdin=rows).lines) == 10


@pytest.mark.parametrize(
    "option", [("--pages", 1), ("--pages", 2**31), ("--links", 0), ("--alpha", 1.5), ("--alpha", "nan")]
)
def test_values_out_of_range(linkkit, option):
    assert option[0] in linkkit("generate", *option, status=2).err
