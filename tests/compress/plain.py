"""BVGraph as its specification reads, on strings of 0 and 1: the slow twin of the kernels."""

from itertools import groupby, pairwise
from pathlib import Path

from hypothesis import strategies as st

from tests.graphs import numbered_graph


def gamma(value):
    binary = f"{value + 1:b}"
    return "0" * (len(binary) - 1) + binary


def zeta(value, k):
    height = ((value + 1).bit_length() - 1) // k
    least = 2 ** (height * k)
    place, count = value + 1 - least, 2 ** ((height + 1) * k) - least
    # Minimal binary: the first `short` of the `count` values save a bit.
    width = (count - 1).bit_length()
    short = 2**width - count
    number, width = (place, width - 1) if place < short else (place + short, width)
    return "0" * height + "1" + (f"{number:0{width}b}" if width else "")


def natural(value):
    return 2 * value if value >= 0 else -2 * value - 1


def list_bits(lists, node, distance, window=7, shortest=4, k=3):
    own = lists[node]
    bits = gamma(len(own))
    if not own:
        return bits
    bits += "0" * distance + "1" if window else ""
    reference = lists[node - distance] if distance else []
    if distance:
        runs = [(kept, len(list(run))) for kept, run in groupby(target in own for target in reference)]
        blocks = ([0] if runs and not runs[0][0] else []) + [length for _, length in runs[:-1]]
        bits += gamma(len(blocks)) + "".join(gamma(size - (i > 0)) for i, size in enumerate(blocks))
    extras = [target for target in own if target not in reference]
    if extras and shortest:
        runs = [[t for _, t in run] for _, run in groupby(enumerate(extras), lambda pair: pair[1] - pair[0])]
        intervals = [run for run in runs if len(run) >= shortest]
        bits += gamma(len(intervals))
        for before, run in pairwise([None, *intervals]):
            bits += gamma(run[0] - before[-1] - 2 if before else natural(run[0] - node))
            bits += gamma(len(run) - shortest)
        extras = [target for run in runs if len(run) < shortest for target in run]
    for before, target in pairwise([None, *extras]):
        bits += zeta(natural(target - node) if before is None else target - before - 1, k)
    return bits


def packed(bits):
    bits += "0" * (-len(bits) % 8)
    return bytes(int(bits[start : start + 8], 2) for start in range(0, len(bits), 8))


def unpacked(data):
    return "".join(f"{byte:08b}" for byte in data)


def write(basename, lists, distances=None, window=7, shortest=4, k=3, **properties):
    """The three files, as another tool would leave them: with no checksums."""
    distances = distances or [0] * len(lists)
    codes = [list_bits(lists, node, distance, window, shortest, k) for node, distance in enumerate(distances)]
    Path(f"{basename}.graph").write_bytes(packed("".join(codes)))
    Path(f"{basename}.offsets").write_bytes(packed("".join(gamma(len(code)) for code in ["", *codes])))
    entries = {
        "graphclass": "it.unimi.dsi.webgraph.BVGraph", "nodes": len(lists), "arcs": sum(map(len, lists)),
        "windowsize": window, "minintervallength": shortest, "zetak": k, "compressionflags": "", **properties,
    }  # fmt: skip
    Path(f"{basename}.properties").write_text("".join(f"{key}={value}\n" for key, value in entries.items()))


def lists_of(links):
    return [links.row(node).tolist() for node in range(links.node_count)]


def transposed(lists):
    return [[source for source, own in enumerate(lists) if target in own] for target in range(len(lists))]


def graph_of(lists):
    sources = [source for source, own in enumerate(lists) for _ in own]
    return numbered_graph(len(lists), sources, [target for own in lists for target in own])


@st.composite
def web_like_lists(draw):
    """Lists that copy from earlier ones and hold runs, so that every part of the code is used."""
    count, random = draw(st.integers(1, 70)), draw(st.randoms(use_true_random=True))
    lists = []
    for _ in range(count):
        keep = random.choice([0, 0.5, 0.9, 1])
        own = {target for target in random.choice(lists[-9:] or [[]]) if random.random() < keep}
        for _ in range(random.choice([0, 0, 1, 4])):
            start = random.randrange(count)
            own |= set(range(start, min(count, start + random.choice([1, 1, 2, 3, 4, 9]))))
        lists.append(sorted(own))
    return lists
