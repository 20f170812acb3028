"""The one thread pool and the memory budget. Results never depend on either."""

import ctypes
import os
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from linkkit.errors import LinkkitError

T = TypeVar("T")
R = TypeVar("R")

# The rest is for the page cache, which mapped files live in, and for the machine's other work.
_DEFAULT_MEMORY_SHARE = 0.6
# This is the memory that one thread needs for its current task and for the next one in its queue.
_MEMORY_PER_THREAD = 128 << 20
# What is not kept is left for the work in hand. Under the least, spilling would save too little to matter.
_KEPT_SHARE, _KEPT_SHARE_OF_MACHINE, _LEAST_KEPT = 0.6, 0.75, 128 << 20
_INTERPRETER = 64 << 20
_LEAST_GROWTH, _SECONDS_BETWEEN_LOOKS = 8 << 20, 0.005
_CGROUPS = Path("/sys/fs/cgroup")
_WORKER = "linkkit-worker"


@dataclass(frozen=True)
class _Limits:
    threads: int | None = None
    memory: int | None = None
    scratch: Path | None = None
    repeats: bool = False
    others: int = 0
    """The caller's own data, which was in memory before the budget was set and does not count against it."""


_limits = [_Limits()]
_size_after_release, _next_look = 0, 0.0
_task = threading.local()


@contextmanager
def limits(
    threads: int | None = None, memory: int | None = None, scratch: Path | None = None, repeats: bool = False
) -> Iterator[None]:
    """Set the threads, the bytes of memory and the folder to spill to, for the whole process.

    A job that `repeats` its steps keeps what it would soon need again, while the budget has room.
    """
    outer = _limits[-1]
    _limits.append(
        replace(
            outer,
            threads=threads or outer.threads,
            memory=memory or outer.memory,
            scratch=scratch or outer.scratch,
            repeats=repeats or outer.repeats,
            others=max(0, _own_memory() - _INTERPRETER) if memory else outer.others,
        )
    )
    try:
        yield
    finally:
        _limits.pop()


def threads() -> int:
    """The number of threads to use: as many as were asked for, if the memory budget has room for them."""
    return min(
        _limits[-1].threads or _usable_cores(), max(1, (memory() - _INTERPRETER) // _MEMORY_PER_THREAD)
    )


def memory() -> int:
    """The budget in bytes for linkkit's own memory. Mapped files do not count."""
    return _limits[-1].memory or int(_usable_memory() * _DEFAULT_MEMORY_SHARE)


class Share(Enum):
    """How much may be held in memory for each purpose. A value is the number of such shares in the budget."""

    VECTORS = 3
    """All the arrays with an entry for each node. Any more are mapped files."""
    BATCH = 4
    """The working data of one step. On the pool, the threads divide it."""
    CACHE = 8
    """What is kept only to save reading or working it out again."""
    SPOOL = 32
    """One growing array, before it moves to disk. A handful are alive at once."""

    def holds(self, item_bytes: int = 1, *, per_thread: bool = False) -> int:
        """How many items of this size fit. It is at least one, so that work can always go on."""
        return max(1, memory() // (int(self.value) * item_bytes * (threads() if per_thread else 1)))


def scratch_folder() -> Path:
    """Where to spill."""
    return _limits[-1].scratch or Path(tempfile.gettempdir())


def require_memory(size: int, purpose: str) -> None:
    """Refuse, before it starts, work that must hold more than the budget."""
    if size > memory():
        raise LinkkitError(
            f"{purpose} needs about {size / 2**20:,.0f} MB of memory and the budget is "
            f"{memory() / 2**20:,.0f} MB; raise `memory`"
        )


def require_scratch(size: int, purpose: str) -> None:
    """Refuse, before it starts, work that must spill more than the disk can take."""
    if size > Share.SPOOL.holds() and size > (free := shutil.disk_usage(scratch_folder()).free):
        raise LinkkitError(
            f"{scratch_folder()}: {purpose} needs about {size / 2**20:,.0f} MB of disk and "
            f"{free / 2**20:,.0f} MB is free; free some space or raise `memory`"
        )


def keeps_spares() -> bool:
    """Whether to hold on to freed memory and idle helper processes, which are slow to get back."""
    return _limits[-1].repeats and _own_memory() + Share.BATCH.holds() <= _most_kept()


def release_freed_memory() -> None:
    """Give the system back what glibc's heaps keep of freed memory. Other C libraries have no such call."""
    if not keeps_spares() and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def has_room(size: int) -> bool:
    """Whether the process can keep this many more bytes, and still have some budget left to work in."""
    _release_if_short()
    return _own_memory() + size <= _most_kept()


def _most_kept() -> float:
    """The size of the process past which whatever can spill does."""
    if _limits[-1].memory is None:  # how much of the process is a caller's own data is not known
        return _KEPT_SHARE_OF_MACHINE * _usable_memory()
    return _limits[-1].others + max(_KEPT_SHARE * memory(), _LEAST_KEPT)


def _release_if_short() -> None:
    """`release_freed_memory` if the process is near its budget, and has grown since that was last done."""
    global _size_after_release, _next_look
    if time.monotonic() < _next_look:
        return
    size, _next_look = _own_memory(), time.monotonic() + _SECONDS_BETWEEN_LOOKS
    _size_after_release = min(size, _size_after_release)
    has_grown = size - _size_after_release > max(_LEAST_GROWTH, memory() // 32)
    if has_grown and size > _most_kept():
        release_freed_memory()
        _size_after_release = _own_memory()


def _own_memory() -> int:
    """The process's resident bytes, without mapped files; 0 where the system does not say."""
    with suppress(OSError), open("/proc/self/statm", "rb", buffering=0) as figures:
        resident, shared = map(int, figures.read(100).split()[1:3])
        return (resident - shared) * os.sysconf("SC_PAGE_SIZE")
    return 0


def imap(work: Callable[[T], R], items: Iterable[T], ahead: int = 2) -> Iterator[R]:
    """`map` on the pool: results come in order, and only this many items a thread are drawn ahead."""
    count = threads()
    # A worker that waited for the pool could be waiting for itself.
    if count == 1 or threading.current_thread().name.startswith(_WORKER):
        for item in items:
            _release_if_short()
            yield work(item)
        return
    running: deque[Future[R]] = deque()
    abandoned = threading.Event()

    def run(item: T) -> R:
        _task.abandoned = abandoned
        return work(item)

    try:
        for item in items:
            _release_if_short()
            running.append(_submit(count, partial(run, item)))
            if len(running) >= ahead * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        # No task may outlive a failure: the caller is about to clean up what they write to.
        abandoned.set()
        wait([future for future in running if not future.cancel()])


def is_abandoned() -> bool:
    """Whether the caller of this pool task has failed or been interrupted, so that a long task can stop."""
    return hasattr(_task, "abandoned") and bool(_task.abandoned.is_set())


def run_all(work: Callable[[T], object], items: Iterable[T]) -> None:
    """Do `work` on every item, on the pool, for its effects. One long task does not hold up the others."""
    deque(imap(work, items, ahead=16), maxlen=0)


def _submit(count: int, task: Callable[[], R]) -> Future[R]:
    pool = _pool(count)
    try:
        return pool.submit(task)
    except BaseException:
        # After a signal the pool may not know of a thread that it has started, and exit would wait for that.
        _pool.cache_clear()
        pool.shutdown(wait=False)
        raise


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix=_WORKER)


os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [
        *_cgroup_numbers("", "cpu.max"),
        *_cgroup_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([cores, *(-(-quota // period) for quota, period in quotas if quota > 0)])


@cache
def _usable_memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    ceilings = [*_cgroup_numbers("", "memory.max"), *_cgroup_numbers("memory", "memory.limit_in_bytes")]
    return min([physical, *(ceiling for (ceiling,) in ceilings)])


def _cgroup_numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group above this process that sets them."""
    with suppress(OSError):
        for entry in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = entry.split(":", 2)
            if controller in controllers.split(","):
                for level in (Path(group), *Path(group).parents):
                    folder = _CGROUPS / controller / level.relative_to("/")
                    with suppress(OSError, ValueError):  # absent, or "max"
                        yield [int(word) for name in names for word in (folder / name).read_text().split()]
