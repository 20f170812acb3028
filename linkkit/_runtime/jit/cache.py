"""Compiled kernels on disk. A file's name is a hash of all that its code depends on, so none is stale."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from linkkit import __version__
from linkkit._runtime import files
from linkkit._runtime.jit.native import TupleType

_SOURCES = "__init__.py", "compiler.py", "intrinsics.py", "native.py"
_COMPLETE = f"complete-{__version__}"


@cache
def folders() -> list[Path]:
    """Where compiled code is looked for: in the install, then in the user's cache if that is read-only."""
    package = Path(__file__).parents[2]
    installed = Path(os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__", "kernels").absolute()
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "linkkit", "kernels")
    # A user with no home has no absolute path to one.
    return [installed] if is_writable(installed) or not own.is_absolute() else [installed, own]


def is_writable(folder: Path) -> bool:
    """Whether files can be put in this folder, which is made if need be."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def mark_complete() -> None:
    """Note that every kernel has been compiled."""
    (folders()[-1] / _COMPLETE).touch()


def is_complete() -> bool:
    return any(os.path.exists(folder / _COMPLETE) for folder in folders())


def name_for(function: Callable[..., Any], signature: TupleType) -> str:
    key = f"{_toolchain()} {_fingerprint(function)} {signature}"
    return f"{function.__name__}-{files.checksum(key.encode())}"


def read(name: str) -> bytes | None:
    """None if there is no such file, or if it is damaged."""
    for folder in folders():
        with suppress(OSError):
            checksum, _, code = (folder / name).read_bytes().partition(b"\n")
            if checksum == files.checksum(code).encode():
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Keep the code if there is a place for it. A file that is half written fails its checksum."""
    with suppress(OSError):
        folders()[-1].mkdir(parents=True, exist_ok=True)
        (folders()[-1] / name).write_bytes(files.checksum(code).encode() + b"\n" + code)


@cache
def _toolchain() -> str:
    """The processor that code is made for, as numba chooses it, and whatever else makes the code."""
    import llvmlite
    from llvmlite import binding as llvm

    # numba leaves out the host's features only if asked to, and not when LLVM calls the host "generic".
    chosen = os.environ.get("NUMBA_CPU_NAME", "")
    features = "" if chosen.lower() == "generic" else llvm.get_host_cpu_features().flatten()
    sources = (Path(__file__).with_name(name).read_bytes() for name in _SOURCES)
    parts = (
        llvm.get_process_triple(),
        chosen or llvm.get_host_cpu_name(),
        os.environ.get("NUMBA_CPU_FEATURES", features),
        os.environ.get("NUMBA_ENABLE_AVX", ""),
        os.environ.get("NUMBA_BOUNDSCHECK", ""),
        llvmlite.__version__,
    )
    return " ".join([*parts, files.checksum(*sources)])


@cache
def _fingerprint(function: Callable[..., Any]) -> str:
    """A hash of a function's code, with that of the kernels and the constants that it uses."""

    def parts(value: Any) -> Iterator[bytes]:
        if isinstance(value, CodeType):
            used = (function.__globals__.get(name) for name in value.co_names)
            yield value.co_code
            for member in (value.co_names, *value.co_consts, *used):
                yield from parts(member)
        elif hasattr(value, "__wrapped__"):
            yield _fingerprint(value.__wrapped__).encode()
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype.str}{value.shape}".encode() + value.tobytes()
        elif not isinstance(value, ModuleType | FunctionType):
            yield repr(getattr(value, "_fields", None) if isinstance(value, type) else value).encode()

    return files.checksum(repr([*parts(function.__code__)]).encode())
