"""Private runs, with every party on this machine: `python -m benchmarks.private [--large]`.

Nothing else does this job, so there are no peers. The time is from the first start to the last exit, and
the memory is the largest party's. `--large` adds 5,000 nodes, which take about a quarter of an hour.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.harness import LINKKIT, Measure, report, time_process
from linkkit.private import demo

MAX_ERROR = 1e-4
LINKS_PER_NODE = 10


def scores_in(*files: Path) -> np.ndarray:
    rows = sorted(line.split("\t") for file in files for line in file.read_text().splitlines())
    return np.array([row[1:] for row in rows], float)


def measure(score: str, nodes: int, party_count: int) -> None:
    parties = [f"bank{number}" for number in range(party_count)]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(party_count) as pool:
        folder = Path(name)
        demo.set_up(folder, parties, *demo.made_up_payments(parties, nodes, LINKS_PER_NODE * nodes))
        outputs = [folder / f"{party}.out" for party in parties]
        commands = [[*LINKKIT, *demo.party_arguments(folder, score, party)] for party in parties]
        runs = list(pool.map(time_process, commands, outputs))
        time_process([*LINKKIT, score, folder / "pooled.tsv", "--weighted"], folder / "plain.out")
        error = np.abs(scores_in(*outputs) - scores_in(folder / "plain.out")).sum(axis=0).max()
    if not error < MAX_ERROR:
        sys.exit(f"private {score} is {error:.1e} from the plain scores")
    whole = Measure(max(run.seconds for run in runs), max(run.megabytes or 0 for run in runs))
    job = f"private {score}, {nodes:,} nodes, {LINKS_PER_NODE * nodes:,} links, {party_count} parties"
    report(f"{job} (L1 error {error:.0e})", {"linkkit": whole})


def main() -> None:
    measure("pagerank", 1000, 3)
    measure("pagerank", 1000, 5)
    measure("hits", 1000, 3)
    if "--large" in sys.argv:
        measure("pagerank", 5000, 3)
        measure("hits", 5000, 3)


if __name__ == "__main__":
    main()
