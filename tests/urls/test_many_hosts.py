"""The paths that large arrays of hosts take, against the plain ones."""

import random

import numpy as np
import pyarrow as pa
import pytest
from publicsuffixlist import PublicSuffixList

from linkkit._runtime import tuning
from linkkit.graph import Nodes, nodes
from linkkit.urls import domains, merge
from linkkit.urls.names import order_key, reverse_labels, sort_distinct

LABELS = ["a", "a-b", "ab", "www", "com", "co", "uk", "ck", "github", "io", "1", "é", "xn--p1ai", "A", ""]


def random_hosts(rng, count, endings=("",)):
    return [".".join(rng.choices(LABELS, k=rng.randint(1, 4))) + rng.choice(endings) for _ in range(count)]


def in_node_order(names, kind="host"):
    return sorted(set(names), key=lambda name: order_key(name, kind))


@pytest.mark.parametrize("private", [False, True])
def test_domains_are_the_suffix_lists_under_every_rule(private):
    suffixes = [rule.lstrip("!").replace("*", "any") for own in domains._rules(True).values() for rule in own]
    hosts = [prefix + suffix for suffix in suffixes for prefix in ("", "a.", "b.a.")]
    hosts += [*random_hosts(random.Random(0), 3000), "10.0.0.1", "[::1]", "a.b.xn--55qx5d.cn", "a.b.unknown"]
    found = domains.domains_of(pa.array(["sliced off", *hosts])[1:], private)
    assert found.to_pylist() == [domains.domain_of(host, private) for host in hosts]
    whole, names = PublicSuffixList(only_icann=not private), [f"b.a.{suffix}" for suffix in suffixes]
    names += [name.encode("idna").decode() for name in names if not name.isascii()]
    assert [domains.domain_of(name, private) for name in names] == list(map(whole.privatesuffix, names))


@pytest.mark.parametrize("endings", [["x"], ["", ".", ":80"]])
def test_the_kernels_reverse_and_sort_hosts(endings):
    hosts = random_hosts(random.Random(1), 2000, endings)
    with tuning.forcing_kernels():
        assert reverse_labels(pa.array(hosts)).to_pylist() == [".".join(h.split(".")[::-1]) for h in hosts]
        names, places = sort_distinct(pa.array(hosts), "host")
    assert names.to_pylist() == in_node_order(hosts)
    assert names.take(places).to_pylist() == hosts


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(merge, "_NAMES_PER_STEP", 4)
    monkeypatch.setattr(merge, "_NAMES_PER_RUN", 2)
    monkeypatch.setattr(nodes, "_BLOCK", 7)


@pytest.mark.parametrize("seed", range(20))
def test_merged_runs_are_the_sorted_union(tiny_blocks, seed):
    rng = random.Random(seed)
    pool = random_hosts(rng, 40)
    runs = [in_node_order(rng.sample(pool, rng.randrange(40))) for _ in range(seed % 7)]
    names, places = merge.merge_runs([merge.SortedRun.of(pa.array(run, pa.string())) for run in runs], "host")
    assert names.to_pylist() == in_node_order(name for run in runs for name in run)
    assert [names.take(own).to_pylist() for own in places] == runs


@pytest.mark.parametrize("count", [0, 1, 300])
def test_hosts_and_domains_are_grouped_across_blocks(tiny_blocks, count):
    rng = random.Random(count)
    hosts = [host.lower() + "x" for host in random_hosts(rng, 30)]
    urls = [f"http://{rng.choice(hosts)}{rng.choice(['', ':81'])}/{page}" for page in range(count)]
    urls = in_node_order(urls, "url")
    table = Nodes("url", pa.array(urls, pa.large_string()))
    own = [url.split("/")[2].removesuffix(":81") for url in urls]
    for groups, expected in [(table.hosts, own), (table.domains, [*map(domains.domain_of, own)])]:
        assert groups.names.to_pylist() == in_node_order(expected)
        assert groups.names.take(groups.ids).to_pylist() == expected
        assert groups.ids.dtype == np.int32
