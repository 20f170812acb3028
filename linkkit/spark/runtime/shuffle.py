"""MapReduce over blocks: a DataFrame of messages, each a batch of arrays addressed to a block.

A message holds all that one task has for one block, so every shuffle is combined on the map side, and the
JVM moves a few large rows instead of one for each link. Spark schedules, shuffles and retries.
"""

import io
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from linkkit._runtime import resources
from linkkit.spark.runtime import adapter
from linkkit.spark.runtime.failures import installation, on_driver, on_executor
from linkkit.spark.runtime.results import DistributedRows
from linkkit.writers import BATCH_ROWS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

DRIVER = -1
"""The block number of the small messages that are for the driver."""

_COLUMNS = "block int, topic string, body binary"
_SCHEMA = pa.schema({"block": pa.int32(), "topic": pa.string(), "body": pa.binary()})
_BATCH_BYTES = 4 << 20

Batches = Iterator[pa.RecordBatch]


class Message(NamedTuple):
    block: int
    topic: str
    value: Any


Inbox = defaultdict[str, list[Any]]
"""One block's messages by topic, in no particular order."""
Reducer = Callable[[int, Inbox], Iterable[Message]]


def report(value: Any) -> Message:
    return Message(DRIVER, "report", value)


@dataclass(frozen=True)
class Messages:
    """Messages yet to be made. Nothing runs until they are checkpointed, collected or tabulated."""

    frame: "DataFrame"
    blocks: int = 1
    """How many blocks there are to address. Messages that are made from these inherit the count."""
    is_shuffled: bool = False

    @classmethod
    def from_rows(cls, rows: "DataFrame", work: Callable[[Batches], Iterable[Message]]) -> "Messages":
        return cls(rows.mapInArrow(_task(lambda batches: _packed(work(batches))), _COLUMNS))

    def __add__(self, other: "Messages") -> "Messages":
        return Messages(self.frame.union(other.frame), self.blocks)

    def among(self, blocks: int) -> "Messages":
        return Messages(self.frame, blocks)

    def on_topics(self, *topics: str) -> "Messages":
        return replace(self, frame=self.frame.where(f"topic in ({str(list(topics))[1:-1]})"))

    def map(self, work: Callable[[Iterator[Any]], Iterable[Message]]) -> "Messages":
        """Work on the values where they lie, whatever their address."""
        made = Messages.from_rows(self.frame, lambda batches: work(each.value for each in _unpacked(batches)))
        return made.among(self.blocks)

    def shuffled(self) -> "Messages":
        """Give each block's messages a partition. Once they are checkpointed so, they never move again."""
        frame = self.frame if self.is_shuffled else self.frame.repartitionById(self.blocks, "block")
        return Messages(frame, self.blocks, is_shuffled=True)

    def reduce(self, work: Reducer, beside: "Messages | None" = None) -> "Messages":
        """Run a task for each block that has messages here or in `beside`, which must be shuffled already."""
        return Messages(self._reduced(lambda *given: _packed(work(*given)), beside, _COLUMNS), self.blocks)

    def tabulate(
        self, work: Callable[[Inbox], pa.Table], schema: pa.Schema, beside: "Messages | None" = None
    ) -> DistributedRows:
        """Like `reduce`, but each task makes a table of ordinary rows."""

        def batches(_: int, inbox: Inbox) -> Batches:
            yield from work(inbox).select(schema.names).cast(schema).to_batches(BATCH_ROWS)

        return DistributedRows(self._reduced(batches, beside, adapter.spark_schema(schema)), schema)

    @on_driver()
    def checkpoint(self) -> "Messages":
        """Make the messages now and write them to the checkpoint folder, which cuts their lineage."""
        return replace(self, frame=self.frame.checkpoint())

    @on_driver()
    def reports(self) -> list[Any]:
        """The values for the driver, in a fixed order. Unless they were checkpointed, the tasks run now."""
        rows = self.frame.where(f"block = {DRIVER}").collect()
        return [pickle.loads(body) for body in sorted(row["body"] for row in rows)]

    def total(self) -> list[Any]:
        """The reports, added up field by field."""
        return [sum(field) for field in zip(*self.reports(), strict=True)]

    def discard(self) -> None:
        """Delete checkpointed messages that nothing will read again."""
        system, path = adapter.hadoop_path(self.frame.sparkSession, adapter.checkpoint_file(self.frame))
        system.delete(path, True)

    @contextmanager
    def cached(self) -> Iterator["Messages"]:
        """Have the executors cache checkpointed messages. What a lost executor held is read again."""
        self.frame.persist()
        try:
            yield self
        finally:
            self.frame.unpersist()

    def _reduced(self, work: Callable[..., Batches], beside: "Messages | None", schema: Any) -> "DataFrame":
        def run(batches: Batches) -> Batches:
            inbox, block = Inbox(list), None
            for block, topic, value in _unpacked(batches):  # noqa: B007
                inbox[topic].append(value)
            if block is not None:
                yield from work(block, inbox)

        task, arrived = _task(run), self.shuffled().frame
        if beside is None:
            return arrived.mapInArrow(task, schema)

        def together(staying: pa.Table, arriving: pa.Table) -> pa.Table:
            made = list(task(iter([*staying.to_batches(), *arriving.to_batches()])))
            return pa.Table.from_batches(made) if made else pa.table({})

        return beside.frame.groupBy("block").cogroup(arrived.groupBy("block")).applyInArrow(together, schema)


def _task(work: Callable[[Batches], Batches]) -> Callable[[Iterable[pa.RecordBatch]], Batches]:
    driver = installation()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        with on_executor(driver), resources.limits(threads=1):  # Spark runs a task on every core
            yield from work(iter(batches))

    return task


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Arrow would pickle a slice with all of the array that it was cut from."""
        if isinstance(value, pa.Array) and value.get_total_buffer_size() > 2 * value.nbytes:
            return pa.concat_arrays([value]).__reduce__()
        return NotImplemented


def pickled(value: Any) -> bytes:
    _Pickler(sink := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return sink.getvalue()


def _packed(messages: Iterable[Message]) -> Batches:
    rows, size = [], 0
    for block, topic, value in messages:
        rows.append({"block": block, "topic": topic, "body": (body := pickled(value))})
        if (size := size + len(body)) >= _BATCH_BYTES:
            yield pa.RecordBatch.from_pylist(rows, _SCHEMA)
            rows, size = [], 0
    if rows:
        yield pa.RecordBatch.from_pylist(rows, _SCHEMA)


def _unpacked(batches: Batches) -> Iterator[Message]:
    for batch in batches:
        for block, topic, body in zip(*batch.columns, strict=True):
            yield Message(block.as_py(), topic.as_py(), pickle.loads(body.as_buffer()))
