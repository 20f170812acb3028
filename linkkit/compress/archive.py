"""The archive form, `.lkz`: a graph in one file, as small as we can make it, to be read whole.

header    MAGIC, then little-endian: the version (4 bytes); the blocks and the names' size (8 each)
index     for each block, its nodes, links and bytes (8 each)
blocks    each coded alone by `model`, so that they run on threads
names     the Parquet table of `names`; nothing if the nodes are just 0, 1, 2, ...
checksum  XXH3-128 of all the rest, in hexadecimal
"""

import struct

import numpy as np

from linkkit._runtime import files, progress, resources
from linkkit._runtime.arrays import Array, Ints, Spool, offsets_from
from linkkit.compress import model
from linkkit.compress.arithmetic import encoded_bytes, new_coder
from linkkit.compress.bvgraph import REMEDY, mapped
from linkkit.compress.names import Names
from linkkit.compress.properties import MAX_NODES
from linkkit.errors import InputError
from linkkit.graph import Adjacency, Graph

MAGIC = b"\x89LKZ\r\n\x1a\n"
VERSION = 1
_HEADER = struct.Struct("<8sIQQ")
_CHECKSUM_BYTES = 32
# Each block learns its statistics afresh, so larger blocks compress better.
_BLOCK_LINKS = 1 << 21
_WORK_BYTES_PER_LINK, _WORK_BYTES_PER_NODE = 10, 32


def write_archive(graph: Graph, path: str) -> dict[str, int]:
    """Write an archive. Returns the sizes of its links and its names, in bytes."""
    links, names = graph.outlinks, Names.of(graph)
    blocks, body, index = links.blocks(_BLOCK_LINKS), Spool(np.uint8), []
    with (
        files.transaction(graph.inputs),
        files.replacing(path) as sink,
        progress.task("Compressing links", links.node_count) as advance,
    ):
        for block, data in zip(blocks, resources.imap(lambda b: _encode(links, b), blocks), strict=True):
            body.append(np.frombuffer(data, np.uint8))
            index.append(
                (block.stop - block.start, links.offsets[block.stop] - links.offsets[block.start], len(data))
            )
            advance(block.stop - block.start)
        table = b"" if names.is_unnamed else names.to_parquet()
        header = _HEADER.pack(MAGIC, VERSION, len(index), len(table))
        parts = [header, np.array(index, "<i8").tobytes(), body.finish().data, table]
        sink.writelines([*parts, files.checksum(*parts).encode()])
    return {"graph_bytes": sum(map(len, parts[:-1])) + _CHECKSUM_BYTES, "names_bytes": len(table)}


def read_archive(path: str) -> tuple[Names, Adjacency]:
    index, body, table = _sections(path, mapped(path))
    firsts, starts = offsets_from(index[:, 0]), offsets_from(index[:, 2])
    nodes = int(firsts[-1])
    work = index[:, :2].max(axis=0, initial=0) @ [_WORK_BYTES_PER_NODE, _WORK_BYTES_PER_LINK]
    resources.require_memory(8 * nodes + int(work), f"reading {path}")

    def decode(block: int) -> tuple[Ints, Ints]:
        row_count, link_count, _ = index[block]
        offsets, links = np.zeros(row_count + 1, np.int64), np.zeros(link_count, np.int32)
        coder = new_coder(body[starts[block] : starts[block + 1]], model.CELLS, decoding=True)
        if not model.code_lists(coder, offsets, links, np.zeros(row_count, np.int64), firsts[block], nodes):
            raise _damaged(path)
        return offsets, links

    all_offsets, indices = np.zeros(nodes + 1, np.int64), Spool(np.int32)
    with progress.task("Decoding links", len(index)) as advance:
        for block, (offsets, links) in enumerate(resources.imap(decode, range(len(index)))):
            all_offsets[firsts[block] : firsts[block + 1] + 1] = offsets + len(indices)
            indices.append(links)
            advance(1)
    names = Names.from_parquet(table) if len(table) else Names.unnamed(nodes)
    if len(names.nodes) != nodes:
        raise _damaged(path)
    return names, Adjacency(all_offsets, indices.finish())


def _encode(links: Adjacency, block: slice) -> bytes:
    offsets = links.offsets[block.start : block.stop + 1]
    # The model writes to its arrays even when it encodes.
    indices, offsets = links.indices[offsets[0] : offsets[-1]].copy(), offsets - offsets[0]
    distances = model.nearest_lists(links, block)
    room, data = 4 * (len(indices) + len(offsets)), None
    while data is None:
        coder = new_coder(np.empty(room, np.uint8), model.CELLS, decoding=False)
        model.code_lists(coder, offsets, indices, distances, block.start, links.node_count)
        room, data = 2 * room, encoded_bytes(coder)
    return data


def _sections(path: str, data: Array) -> tuple[Ints, Array, Array]:
    """The index, the blocks and the names of a file that passes its checks."""
    if not len(data) or not MAGIC.startswith(data[: len(MAGIC)].tobytes()):
        raise InputError(path, "is not a linkkit archive; if it holds links in another format, rename it")
    content, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:].tobytes()
    if len(content) < _HEADER.size or files.checksum(content).encode() != checksum:
        raise _damaged(path)
    _, version, block_count, names_size = _HEADER.unpack_from(content.data)
    if version != VERSION:
        raise InputError(
            path, f"is an archive of version {version}, and this linkkit reads {VERSION}; upgrade it"
        )
    body_start, body_stop = _HEADER.size + 24 * block_count, len(content) - names_size
    if body_start > body_stop:
        raise _damaged(path)
    index = content[_HEADER.size : body_start].view("<i8").reshape(-1, 3).astype(np.int64)
    nodes, _, size = index.sum(axis=0)
    if ((index < 0) | (index >= 2**34)).any() or nodes > MAX_NODES or size != body_stop - body_start:
        raise _damaged(path)
    return index, content[body_start:body_stop], content[body_stop:]


def _damaged(path: str) -> InputError:
    return InputError(path, f"is cut short or damaged; {REMEDY}")
