"""Runs a command and writes the fields of its `Measure`: python -S launcher.py FIGURES COMMAND...

A child's peak memory starts at its parent's, so this small process stands in between.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path


def own_bytes(process: str, parent_size: int = 0) -> int:
    """Resident, with that of its children and without mapped files. It is 0 where there is no /proc."""
    with suppress(OSError):
        size, resident, shared = map(int, Path(f"/proc/{process}/statm").read_text().split()[:3])
        if size == parent_size:  # until it runs its own program, a child shows its parent's memory
            return 0
        lists = Path(f"/proc/{process}/task").glob("*/children")
        children = (child for listed in lists for child in listed.read_text().split())
        return (resident - shared) * os.sysconf("SC_PAGE_SIZE") + sum(
            own_bytes(one, size) for one in children
        )
    return 0


def watch() -> None:
    while True:
        sizes.append(own_bytes(str(child)))
        time.sleep(0.05)


figures, *command = sys.argv[1:]
sizes, start = [0], time.perf_counter()
child = os.posix_spawnp(command[0], command, os.environ)
threading.Thread(target=watch, daemon=True).start()
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - start
Path(figures).write_text(f"{seconds} {usage.ru_maxrss / 1024} {sum(usage[:2])} {max(sizes) / 2**20}")
sys.exit(bool(status))
