"""A large read-only value that tasks share through a mapped file, so that a machine holds it only once."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa

T = TypeVar("T")

_ALIGNMENT = 64


@dataclass(frozen=True)
class Shared(Generic[T]):
    """The file holds the value's arrays, as the out-of-band buffers of pickle's protocol 5."""

    pickled: bytes
    buffers: list[tuple[int, int]]
    """The offset and the size of each buffer."""
    locate: Callable[[], str]
    """Gives the path of the file on the machine that calls it."""

    @classmethod
    def write(cls, value: T, path: Path, locate: Callable[[], str]) -> "Shared[T]":
        buffers = []
        with open(path, "wb") as file:

            def write_buffer(buffer: pickle.PickleBuffer) -> None:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                buffers.append((file.tell(), file.write(buffer.raw())))

            pickled = pickle.dumps(value, protocol=5, buffer_callback=write_buffer)
        return cls(pickled, buffers, locate)

    def get(self) -> T:
        with pa.memory_map(self.locate()) as mapped:
            data = mapped.read_buffer()
        value: T = pickle.loads(self.pickled, buffers=[data.slice(*span) for span in self.buffers])
        return value
