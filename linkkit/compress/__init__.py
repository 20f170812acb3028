"""Compressed graphs: WebGraph's BVGraph, and the smaller archive form, `.lkz`.

Only the options and the files' names are here, so that testing a path for such a graph loads no decoder.
"""

import os
import re
from dataclasses import dataclass

from linkkit.errors import UsageError

TRANSPOSE, NAMES = "-t", ".names.parquet"
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19]")
MAX_ZETA_K = 16
_RANGES = {
    "window": (0, 1000),
    "max_ref_count": (0, 1000),
    "min_interval_length": (0, 1000),
    "zeta_k": (1, MAX_ZETA_K),
}


@dataclass(frozen=True)
class CompressOptions:
    """How a BVGraph is coded. The defaults are WebGraph's."""

    window: int = 7
    """How far back a list may refer; 0 for no references."""
    max_ref_count: int = 3
    """The longest chain of references, which bounds the work of reading one list."""
    min_interval_length: int = 4
    """The shortest run of consecutive nodes that is written as an interval; 0 for no intervals."""
    zeta_k: int = 3
    """The ζ code for gaps. A larger k suits larger gaps."""

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise UsageError(f"`{name}` must be from {least} to {most}")
        if self.min_interval_length == 1:
            raise UsageError("`min_interval_length` must be at least 2, or 0 for no intervals")


def is_compressed(path: str) -> bool:
    """Whether `path` is an `.lkz` or a BVGraph, named by its `.graph` or, as in WebGraph, its basename."""
    if not os.path.exists(path):
        return os.path.isfile(f"{path}.graph") and os.path.isfile(f"{path}.properties")
    if not (os.path.isfile(path) and path.endswith((".graph", ".lkz"))):
        return False
    if is_archive(path) or os.path.exists(f"{basename_of(path)}.properties"):
        return True
    with open(path, "rb") as file:
        return bool(_NOT_IN_TEXT.search(file.read(4096)))


def basename_of(path: str) -> str:
    return path.removesuffix(".graph")


def files_of(path: str) -> list[str]:
    """Every file that belongs to the compressed graph at `path`."""
    if is_archive(path):
        return [path]
    basename = basename_of(path)
    suffixes = (".graph", ".offsets", ".properties")
    parts = [stem + suffix for stem in (basename, basename + TRANSPOSE) for suffix in suffixes]
    return [part for part in (*parts, basename + NAMES) if os.path.exists(part)]


def is_archive(path: str) -> bool:
    return path.endswith(".lkz") and os.path.exists(path)
