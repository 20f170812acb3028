"""Five policies for four rounds on docs-crawl, beside the time of ingesting it.

python -m benchmarks.simulate

The target is under three times the ingest, plus start-up. Each run has a store fresh from `ingest`, so it
pays for building the graph and for the PageRank that judges it.
"""

import shutil
import subprocess
from pathlib import Path

from benchmarks.datasets import docs_crawl
from benchmarks.docs_crawl import SITES
from benchmarks.harness import LINKKIT, WORK, Measure, medians, report, time_process

POLICIES = ("pagerank", "indegree", "td-indegree", "linking-domains", "hybrid")
BUDGETS = (10_000, 50_000)
ROUNDS = 4
ALLOWED_INGESTS = 3


def docs_seeds() -> Path:
    """Each site's front page, where the crawl has it."""
    path = WORK / "docs-seeds.txt"
    if not path.exists():
        listing = subprocess.run([*LINKKIT, "-q", "select", docs_crawl()], capture_output=True, check=True)
        fronts = {f"{base}index.html".encode() for _, base in SITES.values()}
        path.write_bytes(b"".join(url + b"\n" for url in sorted(fronts.intersection(listing.stdout.split()))))
    return path


def main() -> None:
    store, results, seeds = WORK / "simulate.lk", WORK / "simulate.tsv", docs_seeds()
    tiny = Path(__file__).parent.parent / "sample_graphs" / "tiny.tsv"

    def ingest() -> Measure:
        shutil.rmtree(store, ignore_errors=True)
        return time_process([*LINKKIT, "-q", "ingest", docs_crawl(), "--into", store])

    def simulate(budget: int) -> Measure:
        policies = [word for policy in POLICIES for word in ("--policy", policy)]
        plan = ["--seeds", seeds, "-n", budget, "--rounds", ROUNDS, *policies]
        measure = time_process([*LINKKIT, "-q", "simulate", store, *plan], stdout=results)
        assert len(results.read_text().splitlines()) == len(POLICIES) * (ROUNDS + 1)
        return measure

    for budget in BUDGETS:
        times = medians(
            {
                "ingest": ingest,
                "simulate": lambda budget=budget: simulate(budget),
                "start-up": lambda: time_process([*LINKKIT, "select", tiny]),
            }
        )
        allowed = Measure(ALLOWED_INGESTS * times["ingest"].seconds + times["start-up"].seconds)
        target = f"target ({ALLOWED_INGESTS} × ingest of {times['ingest'].seconds:.3g} s, plus start-up)"
        job = f"simulate {len(POLICIES)} policies × {ROUNDS} rounds of {budget:,} pages, docs-crawl"
        report(job, {"linkkit": times["simulate"], target: allowed})
    shutil.rmtree(store)


if __name__ == "__main__":
    main()
