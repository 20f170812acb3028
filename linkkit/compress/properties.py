"""A BVGraph's `.properties` file, which says how the bits in its `.graph` are to be read."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from linkkit.compress import MAX_ZETA_K
from linkkit.errors import InputError

MAX_NODES = 2**31 - 1
_GRAPH_CLASS = "it.unimi.dsi.webgraph.BVGraph"
_DEFAULT_CODES = frozenset(
    {
        "OUTDEGREES_GAMMA", "REFERENCES_UNARY", "BLOCK_COUNT_GAMMA", "BLOCKS_GAMMA", "INTERVALS_GAMMA",
        "RESIDUALS_ZETA", "OFFSETS_GAMMA",
    }
)  # fmt: skip
_SUPPORTED = {
    "graphclass": r"(class )?it\.unimi\.dsi\.(big\.)?webgraph\.BVGraph",
    "endianness": "big",
    "version": "0",
}
_ENTRY = re.compile(r"^[ \t]*([^#!=:\s][^=:\s]*)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$", re.MULTILINE)


class Coding(NamedTuple):
    """A graph's size and the `CompressOptions` that reading it takes, in a form that kernels accept."""

    nodes: int
    arcs: int
    window: int
    min_interval: int
    zeta_k: int


def read_properties(path: str) -> tuple[Coding, dict[str, str]]:
    """The coding, and all the entries. A variant of the format that we cannot read is refused by name."""
    try:
        text = Path(path).read_text("utf-8-sig", errors="replace")
    except FileNotFoundError:
        raise InputError(path, "is missing; a .graph file cannot be read without it") from None
    entries = dict(_ENTRY.findall(text))
    if unsupported := _unsupported(entries):
        raise InputError(
            path, f"{unsupported} is not supported; recompress it as a BVGraph with WebGraph's default codes"
        )

    def number(key: str, least: int, most: int, default: str | None = None) -> int:
        value = entries.get(key, default)
        if value is None:
            raise InputError(
                path, f"has no '{key}' entry, so it is cut short or not a BVGraph's; copy it again"
            )
        if not re.fullmatch("[0-9]{1,19}", value) or not least <= int(value) <= most:
            raise InputError(path, f"{key} is {value[:40]!r}; it must be a number from {least} to {most:,}")
        return int(value)

    nodes = number("nodes", 0, MAX_NODES)
    coding = Coding(
        nodes,
        number("arcs", 0, nodes**2),
        number("windowsize", 0, MAX_NODES),
        number("minintervallength", 0, MAX_NODES),
        number("zetak", 1, MAX_ZETA_K, default="3"),
    )
    return coding, entries


def format_properties(coding: Coding, max_chain: int, bits: int, extra: Mapping[str, str]) -> bytes:
    entries = {
        "graphclass": _GRAPH_CLASS,
        "version": 0,
        "nodes": coding.nodes,
        "arcs": coding.arcs,
        "windowsize": coding.window,
        "maxrefcount": max_chain,
        "minintervallength": coding.min_interval,
        "zetak": coding.zeta_k,
        "compressionflags": "",
        "length": bits,
        "bitsperlink": f"{bits / max(coding.arcs, 1):.3f}",
        "bitspernode": f"{bits / max(coding.nodes, 1):.3f}",
        **extra,
    }
    lines = "".join(f"{key}={value}\n" for key, value in entries.items())
    return f"#BVGraph properties\n{lines}".encode()


def _unsupported(entries: Mapping[str, str]) -> str | None:
    flags = re.findall(r"[^|,\s]+", entries.get("compressionflags", ""))
    if others := [flag for flag in flags if flag not in _DEFAULT_CODES]:
        return f"compressionflags={'|'.join(others)}"
    for key, supported in _SUPPORTED.items():
        if key in entries and not re.fullmatch(supported, entries[key]):
            return f"{key}={entries[key]}"
    return None
