"""A Spark cluster, and the files that it can reach. Spark starts only when it is first needed."""

import glob
import os
import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from linkkit.errors import UsageError
from linkkit.spark.runtime import adapter
from linkkit.spark.runtime.adapter import hadoop_path
from linkkit.spark.runtime.paths import as_local, default_is_local, literal
from linkkit.spark.runtime.session import check_master, is_local, spark_session
from linkkit.spark.runtime.shuffle import Batches, Message, Messages
from linkkit.store.snapshot import map_file

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")

BLOCKS, CHECKPOINTS = "spark.linkkit.blocks", "spark.checkpoint.dir"
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
_ALIGNMENT = 64
_REQUIRED = {
    # Adaptive plans forget how a checkpoint is partitioned, and would shuffle the links every round.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.execution.arrow.useLargeVarTypes": "false",
}


class Cluster:
    """A connection to Spark. What must be undone when the work is over is put on `cleanup`."""

    def __init__(self, master: str, conf: Mapping[str, str], cleanup: ExitStack) -> None:
        check_master(master)
        self.master, self._conf, self._cleanup = master, dict(conf), cleanup
        for key, value in conf.items():
            if not key.startswith("spark.") or (key.startswith("spark.linkkit.") and key != BLOCKS):
                raise UsageError(f"`spark_conf` {key}: not a setting of Spark's, nor {BLOCKS}")
            if value.lower() != _REQUIRED.get(key, value.lower()):
                raise UsageError(
                    f"`spark_conf` {key}={value} is not supported; linkkit needs {_REQUIRED[key]}"
                )
        blocks = conf.get(BLOCKS)
        if blocks is not None and not (blocks.isdecimal() and 0 < int(blocks) <= 1_000_000):
            raise UsageError(f"`spark_conf` {BLOCKS}={blocks}: give a whole number from 1 to 1000000")
        self.blocks = None if blocks is None else int(blocks)
        """How many blocks the user asked for."""

    @cached_property
    def session(self) -> "SparkSession":
        session = self._cleanup.enter_context(spark_session(self.master, self._conf))
        for key, value in {**self._conf, **_REQUIRED}.items():
            if session.conf.isModifiable(key):
                session.conf.set(key, value)
        self._set_checkpoint_folder(session)
        return session

    @property
    def cores(self) -> int:
        return self.session.sparkContext.defaultParallelism

    def local_path(self, path: str) -> str | None:
        """As `as_local`, but what has no scheme and is not found here is on Spark's default file system."""
        if (local := as_local(path)) != path or os.path.exists(path) or glob.glob(path, recursive=True):
            return local
        return path if default_is_local(self.session) else None

    def sort_into(self, partitions: int) -> None:
        """Set how many partitions results are summed and sorted in, unless the user has set it."""
        self.session.conf.set(_SHUFFLE_PARTITIONS, self._conf.get(_SHUFFLE_PARTITIONS, str(partitions)))

    def spread(self, items: Sequence[T], work: Callable[[T], Iterable[Message]]) -> Messages:
        """Run a task for each item."""

        def messages(batches: Batches) -> Iterator[Message]:
            for batch in batches:
                for number in batch["id"].to_pylist():
                    yield from work(items[number])

        return Messages.from_rows(self.session.range(len(items), numPartitions=len(items)), messages)

    def share(self, value: T) -> Callable[[], T]:
        """Send a large value to each executor once, as a file. Tasks call the result to get the value."""
        from pyspark import SparkFiles

        context, name = self.session.sparkContext, f"linkkit-{uuid.uuid4().hex}"
        load = dump_mapped(value, path := adapter.scratch_folder(context) / name)
        context.addFile(path.as_uri())
        return lambda: load(Path(SparkFiles.get(name)))

    def download(self, urls: Sequence[str], work: Callable[[int, bytes], Iterable[Message]]) -> Messages:
        """Have Spark fetch each file that is not empty. `work` gets its place in the list and its bytes."""
        numbers = {hadoop_path(self.session, url)[1].toUri().toString(): at for at, url in enumerate(urls)}
        reader = self.session.read.format("binaryFile").option("recursiveFileLookup", True)
        files = reader.load([literal(url) for url in urls]).select("_metadata.file_path", "content")

        def messages(batches: Batches) -> Iterator[Message]:
            for batch in batches:
                for url, content in zip(*batch.columns, strict=True):
                    yield from work(numbers[url.as_py()], content.as_py())

        return Messages.from_rows(files, messages)

    def _set_checkpoint_folder(self, session: "SparkSession") -> None:
        """Checkpoints must outlive any executor, so they go to a folder that all of them see."""
        context = session.sparkContext
        parent = self._conf.get(CHECKPOINTS) or context.getConf().get(CHECKPOINTS)
        if parent is None and is_local(self.master):
            scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="linkkit-spark-"))
            parent = f"file:{scratch}"
        if parent is None and default_is_local(session):
            raise UsageError(
                f"`spark` {self.master} needs a folder that every executor can write to; "
                f"name one with `spark_conf` {CHECKPOINTS}=FOLDER"
            )
        parent = parent or hadoop_path(session, "/")[0].getHomeDirectory().toString()
        folder = f"{parent.rstrip('/')}/linkkit-{uuid.uuid4().hex}"
        self._cleanup.enter_context(adapter.checkpoints_in(session, folder))


def dump_mapped(value: T, path: Path) -> Callable[[Path], T]:
    """Write a value's arrays to a file. The result maps any copy of it, so a machine holds them only once."""
    buffers: list[pickle.PickleBuffer] = []
    pickled, spans = pickle.dumps(value, protocol=5, buffer_callback=buffers.append), []
    with open(path, "wb") as file:
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append((file.tell(), file.write(buffer.raw())))

    def load(copy: Path) -> Any:
        data = map_file(copy)
        return pickle.loads(pickled, buffers=[data.slice(*span) for span in spans])

    return load
