"""Generated crawls, piped into `ingest`, then ranked and selected from, within a memory budget.

python -m benchmarks.scaling            10M and 100M links in 4 GB
python -m benchmarks.scaling billion    a billion links in 16 GB, once

It reads /proc, so it needs Linux.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import LINKKIT, RUNS, WORK
from benchmarks.pipeline import SELECTING

STORE = WORK / "scaling.lk"
LINKS_PER_PAGE = 18


@dataclass(frozen=True)
class Usage:
    seconds: float
    memory: int
    """The peak of the process's own memory, without mapped files."""
    disk: int
    """The peak growth of the file system, which counts unnamed files too."""

    def __str__(self) -> str:
        return f"{self.seconds:.4g} s, {self.memory / 1e9:.2f} GB of memory, {self.disk / 1e9:.2f} GB of disk"


def watch(arguments: list[object], free_before: int, stdin: object = None) -> Usage:
    start, memory, free = time.perf_counter(), 0, free_before
    process = subprocess.Popen([*LINKKIT, *map(str, arguments)], stdin=stdin)
    while process.poll() is None:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = max(memory, 1024 * int(re.findall(r"RssAnon:\s*(\d+)", status)[0]))
        free = min(free, shutil.disk_usage(WORK).free)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"failed: linkkit {arguments[0]}")
    return Usage(time.perf_counter() - start, memory, free_before - free)


def run(links: int, budget: str) -> dict[str, Usage]:
    shutil.rmtree(STORE, ignore_errors=True)
    free, limit = shutil.disk_usage(WORK).free, ["--memory", budget]
    making = [*LINKKIT, "generate", f"--pages={links // LINKS_PER_PAGE}", f"--links={links}", "--threads=1"]
    with subprocess.Popen(making, stdout=subprocess.PIPE) as generator:
        steps = {"generate and ingest": watch(["ingest", "--into", STORE, *limit], free, generator.stdout)}
    steps["pagerank"] = watch(["pagerank", STORE, "-n", 1000, "-o", os.devnull, *limit], free)
    steps["select"] = watch(["select", STORE, *SELECTING, "-o", os.devnull, *limit], free)
    seconds, memory, disk = zip(*(vars(usage).values() for usage in steps.values()), strict=True)
    return {**steps, "all": Usage(sum(seconds), max(memory), max(disk))}


def main() -> None:
    WORK.mkdir(exist_ok=True)
    if sys.argv[1:] == ["billion"]:
        for step, usage in run(10**9, "14G").items():
            print(f"| A billion links: {step} | {usage} |", flush=True)
        subprocess.run([*LINKKIT, "info", STORE], check=True)
    else:
        medians = []
        for links in (10**7, 10**8):
            usages = sorted((run(links, "4G")["all"] for _ in range(RUNS)), key=lambda usage: usage.seconds)
            medians.append(usages[len(usages) // 2])
        small, large = medians
        ratio = f"{large.seconds / small.seconds:.1f}× the time"
        print(f"| 100M generated links, `--memory 4G` | {large} | 10M links {small} | {ratio} |")
    shutil.rmtree(STORE)


if __name__ == "__main__":
    main()
