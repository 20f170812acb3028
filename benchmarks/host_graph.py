"""A seeded graph of hosts in Common Crawl's layout: numbered, reversed names, and edges sorted by source.

python -m benchmarks.host_graph vertices HOSTS > vertices.txt
python -m benchmarks.host_graph edges HOSTS > edges.txt

There are two hosts to a domain and ten links to a host, on average. Three hosts in four are dangling. A
fifth of the links go to a nearby host, and the rest to hosts whose popularity follows Zipf's law.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

LINKS_PER_HOST = 10
_BLOCK = 100_000
_SUFFIXES = ["com"] * 10 + ["de", "de", "fr", "jp.co", "net", "net", "org", "org", "ru", "uk.co"]
_STARTS_A_DOMAIN, _HAS_LINKS, _IS_NEARBY = 0.5, 0.25, 0.2
_SCATTER = 2_654_435_761  # a prime, so multiplying by it permutes the hosts


def vertices(hosts: int) -> Iterator[pa.Table]:
    for start in range(0, hosts, _BLOCK):
        random, ids = np.random.default_rng([0, start]), np.arange(start, min(start + _BLOCK, hosts))
        firsts = np.maximum.accumulate(np.where(random.random(len(ids)) < _STARTS_A_DOMAIN, ids, start))
        suffixes = pa.array(_SUFFIXES).take(firsts * len(_SUFFIXES) // hosts)
        domains = _letters(firsts * (26**6 // hosts) * 26**4 + firsts * _SCATTER % 26**4, 10)
        subdomains = pc.if_else(ids == firsts, None, _letters((ids - firsts) * 26**2 + firsts % 26**2, 4))
        names = pc.binary_join_element_wise(suffixes, domains, subdomains, ".", null_handling="skip")
        yield pa.table({"id": ids, "name": names})


def edges(hosts: int) -> Iterator[pa.Table]:
    for start in range(0, hosts, _BLOCK):
        random, ids = np.random.default_rng([1, start]), np.arange(start, min(start + _BLOCK, hosts))
        shares = random.lognormal(0, 1.5, len(ids)) * (random.random(len(ids)) < _HAS_LINKS)
        sources = np.repeat(ids, random.multinomial(LINKS_PER_HOST * len(ids), shares / shares.sum()))
        ranks = np.exp(random.random(len(sources)) * np.log(hosts)).astype(np.int64)
        is_nearby = random.random(len(sources)) < _IS_NEARBY
        keys = sources << 32 | np.where(is_nearby, sources + ranks % 1000, ranks * _SCATTER) % hosts
        keys.sort()
        yield pa.table({"source": keys >> 32, "target": keys.astype(np.int32)})


def _letters(numbers: np.ndarray, width: int) -> pa.Array:
    """Numbers in base 26, as words that sort as the numbers do."""
    digits = numbers[:, None] // 26 ** np.arange(width)[::-1] % 26
    return pa.array((digits + ord("a")).astype(np.uint8).view(f"S{width}").ravel()).cast(pa.string())


def main() -> None:
    layout = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none", batch_size=1 << 16)
    for table in {"vertices": vertices, "edges": edges}[sys.argv[1]](int(sys.argv[2])):
        csv.write_csv(table, sys.stdout.buffer, layout)


if __name__ == "__main__":
    main()
