"""The main job as whole processes: URL text in, capped PageRank selection out."""

import filecmp
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.harness import LINKKIT, WORK, Measure, medians, report, time_process

CAP, BUDGET = 100, 50_000
SELECTING = ["--domain-cap", CAP, "-n", BUDGET, "--format", "tsv", "-q"]
PEERS = {"Polars + scipy": "polars_scipy", "DuckDB + igraph": "duckdb_igraph"}
_SCRIPT = Path(__file__).parent / "peers" / "selection.py"


def compare(job: str, links: Path, peers: dict[str, str], *options: object) -> None:
    commands = {
        "linkkit": [*LINKKIT, "select", links, *SELECTING, *options],
        **{name: [sys.executable, _SCRIPT, stack, links, CAP, BUDGET] for name, stack in peers.items()},
    }
    outputs = {name: WORK / f"selection-{number}.tsv" for number, name in enumerate(commands)}
    time_process(commands["linkkit"])  # compiles the kernels

    def run(name: str) -> Measure:
        time_process(["cat", links])  # every contender starts with the file in the page cache
        return time_process(commands[name], outputs[name])

    measures = medians({name: partial(run, name) for name in commands})
    # The timed runs merge duplicates, which the peers do not, so the check takes a run of its own.
    time_process([*commands["linkkit"], "--keep-duplicates"], outputs["linkkit"])
    for name in peers:
        _check_equal(outputs["linkkit"], outputs[name], name)
    report(job, measures)


def with_bad_rows(name: str, clean: Path) -> None:
    inputs = {"linkkit": datasets.flawed(clean), "clean": clean}
    outputs = {key: WORK / f"selection-{key}.tsv" for key in inputs}

    def run(key: str) -> Measure:
        time_process(["cat", inputs[key]])
        return time_process([*LINKKIT, "select", inputs[key], *SELECTING], outputs[key])

    measures = medians({key: partial(run, key) for key in inputs})
    if not filecmp.cmp(*outputs.values(), shallow=False):
        sys.exit(f"bad rows changed the selection of {name}")
    report(f"Text to selection, {name} with a bad row in every {datasets.BAD_ROW_STEP:,}", measures)


def _check_equal(ours: Path, theirs: Path, name: str) -> None:
    """Ties fall differently, so compare the scores place by place, and those of the URLs in both."""
    mine, other = (
        {row[0]: float(row[1]) for row in (line.split("\t") for line in path.read_text().splitlines())}
        for path in (ours, theirs)
    )
    if len(mine) != len(other):
        sys.exit(f"{name} selected {len(other)} pages and linkkit {len(mine)}")
    by_place = np.abs(np.sort([*mine.values()]) - np.sort([*other.values()])).sum()
    by_url = sum(abs(mine[url] - other[url]) for url in mine.keys() & other.keys())
    if max(by_place, by_url) > 1e-8 or len(mine.keys() & other.keys()) < 0.8 * len(mine):
        sys.exit(
            f"{name}'s selection differs from linkkit's: L1 {by_place:.1e} by place, {by_url:.1e} by URL"
        )


def main() -> None:
    report("`linkkit --help`", medians({"linkkit": partial(time_process, [*LINKKIT, "--help"])}, runs=11))
    # The peers know nothing of private addresses, so let in the ones that these documents link to.
    allowed = [f"--allow-host={host}" for host in _private_hosts(datasets.docs_crawl())]
    peers = {**PEERS, "pandas + networkx": "pandas_networkx"}
    compare("Text to selection, docs-crawl", datasets.docs_crawl(), peers, *allowed)
    compare("Text to selection, cnr×10", datasets.cnr_text(10), PEERS)
    for name, links in (("docs-crawl", datasets.docs_crawl()), ("cnr×10", datasets.cnr_text(10))):
        with_bad_rows(name, links)


def _private_hosts(links: Path) -> list[str]:
    from linkkit import api
    from linkkit.urls.domains import are_public

    hosts = api.load(links).nodes.hosts.names
    return [
        host
        for host, public in zip(hosts.to_pylist(), are_public(hosts).to_pylist(), strict=True)
        if host and not public
    ]


if __name__ == "__main__":
    main()
