"""Generated crawls, piped into `ingest`, then ranked and selected from, within a memory budget.

python -m benchmarks.scaling                10M and 100M links in 4 GB
python -m benchmarks.scaling billion        a billion links in 16 GB, once
python -m benchmarks.scaling hosts [SCALE]  100M hosts and a billion links in 8 GB, or a share such as 0.1

It reads /proc, so it needs Linux.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import LINKKIT, RUNS, WORK
from benchmarks.host_graph import LINKS_PER_HOST
from benchmarks.pipeline import SELECTING

STORE = WORK / "scaling.lk"
LINKS_PER_PAGE = 18
HOSTS, HOSTS_BUDGET_MB = 10**8, 8 << 10


@dataclass(frozen=True)
class Usage:
    seconds: float
    memory: int
    """The peak of the process's own memory, without mapped files."""
    disk: int
    """The peak growth of the file system, which counts unnamed files too."""

    def __str__(self) -> str:
        return f"{self.seconds:.4g} s, {self.memory / 1e9:.2f} GB of memory, {self.disk / 1e9:.2f} GB of disk"


def watch(arguments: list[object], free_before: int, **pipes: object) -> Usage:
    start, memory, free = time.perf_counter(), 0, free_before
    process = subprocess.Popen([*LINKKIT, *map(str, arguments)], **pipes)
    while process.poll() is None:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            memory = max(memory, 1024 * int(re.findall(r"RssAnon:\s*(\d+)", status)[0]))
        free = min(free, shutil.disk_usage(WORK).free)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"failed: linkkit {arguments[0]}")
    return Usage(time.perf_counter() - start, memory, free_before - free)


def crawl_steps(links: int, budget: str) -> Iterator[tuple[str, Usage]]:
    making = [*LINKKIT, "generate", f"--pages={links // LINKS_PER_PAGE}", f"--links={links}", "--threads=1"]
    with subprocess.Popen(making, stdout=subprocess.PIPE) as generator:
        yield from steps([], budget, stdin=generator.stdout)


def host_steps(hosts: int, budget: str) -> Iterator[tuple[str, Usage]]:
    def generate(part: str) -> subprocess.Popen:
        making = [sys.executable, "-m", "benchmarks.host_graph", part, str(hosts)]
        return subprocess.Popen(making, stdout=subprocess.PIPE)

    with generate("vertices") as vertices, generate("edges") as edges:
        pipe = vertices.stdout.fileno()
        yield from steps(["-", "--vertices", f"/dev/fd/{pipe}"], budget, stdin=edges.stdout, pass_fds=[pipe])


def steps(inputs: list[str], budget: str, **pipes: object) -> Iterator[tuple[str, Usage]]:
    """What each command used, as soon as it ends, and then all of them together."""
    shutil.rmtree(STORE, ignore_errors=True)
    commands = {
        "generate and ingest": (["ingest", *inputs, "--into", STORE], pipes),
        "pagerank": (["pagerank", STORE, "-n", 1000, "-o", os.devnull], {}),
        "select": (["select", STORE, *SELECTING, "-o", os.devnull], {}),
    }
    free, usages = shutil.disk_usage(WORK).free, []
    for step, (arguments, own_pipes) in commands.items():
        usages.append(watch([*arguments, "--memory", budget], free, **own_pipes))
        yield step, usages[-1]
    seconds, memory, disk = zip(*(vars(usage).values() for usage in usages), strict=True)
    yield "all", Usage(sum(seconds), max(memory), max(disk))


def show(job: str, usages: Iterator[tuple[str, Usage]]) -> None:
    for step, usage in usages:
        print(f"| {job}: {step} | {usage} |", flush=True)


def main() -> None:
    WORK.mkdir(exist_ok=True)
    if sys.argv[1:] == ["billion"]:
        show("A billion links", crawl_steps(10**9, "14G"))
        subprocess.run([*LINKKIT, "info", STORE], check=True)
    elif sys.argv[1:2] == ["hosts"]:
        scale = float(sys.argv[2]) if sys.argv[2:] else 1
        hosts, budget = round(HOSTS * scale), f"{HOSTS_BUDGET_MB * scale:.0f}M"
        job = f"{hosts:,} hosts and {hosts * LINKS_PER_HOST:,} links, `--memory {budget}`"
        show(job, host_steps(hosts, budget))
    else:
        medians = []
        for links in (10**7, 10**8):
            usages = [dict(crawl_steps(links, "4G"))["all"] for _ in range(RUNS)]
            usages.sort(key=lambda usage: usage.seconds)
            medians.append(usages[len(usages) // 2])
        small, large = medians
        ratio = f"{large.seconds / small.seconds:.1f}× the time"
        print(f"| 100M generated links, `--memory 4G` | {large} | 10M links {small} | {ratio} |")
    shutil.rmtree(STORE)


if __name__ == "__main__":
    main()
