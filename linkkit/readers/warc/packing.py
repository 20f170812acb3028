"""Lists of texts as one run of bytes, which saves making a Python string for each link."""

from collections.abc import Iterable

import numpy as np

from linkkit._runtime.arrays import Ints, string_buffers, strings_from, to_numpy


def packed(texts: Iterable[str]) -> bytes:
    """The texts in UTF-8, with a NUL after each."""
    return "".join([text.replace("\0", "") + "\0" for text in texts]).encode(errors="replace")


def unpacked(texts: bytes) -> list[str]:
    return texts.decode(errors="replace").split("\0")[:-1]


def distinct(texts: bytes) -> tuple[list[str], Ints]:
    """The packed texts without repeats, and the place of each among those."""
    data = np.frombuffer(texts, np.uint8)
    encoded = strings_from(np.append(0, np.flatnonzero(data == 0) + 1), data).dictionary_encode()
    return unpacked(string_buffers(encoded.dictionary)[1].tobytes()), to_numpy(encoded.indices)
