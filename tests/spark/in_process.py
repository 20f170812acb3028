"""A cluster in this process, so that the work of the tasks can be checked on hundreds of graphs.

Messages are pickled and arrive in any order, as on Spark. `test_conformance` runs on Spark itself.
"""

import pickle
import random
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.spark.runtime.cluster import dump_mapped
from linkkit.spark.runtime.paths import as_local
from linkkit.spark.runtime.shuffle import DRIVER, Messages, pickled
from linkkit.writers import Stream


@dataclass(frozen=True)
class InProcessCluster:
    blocks: int
    cores: int = 2

    def spread(self, items, work):
        return InProcessMessages.of(message for item in items for message in work(item))

    def share(self, value):
        path = Path(tempfile.mkdtemp(dir="."), "shared").absolute()
        return partial(dump_mapped(value, path), path)

    def local_path(self, path):
        return as_local(path)

    def sort_into(self, partitions):
        pass


class InProcessMessages:
    total = Messages.total

    def __init__(self, messages, blocks=1):
        self.messages, self.blocks = messages, blocks

    @classmethod
    def of(cls, messages, blocks=1):
        packed = [(block, topic, pickled(value)) for block, topic, value in messages]
        random.Random(len(packed)).shuffle(packed)
        return cls(packed, blocks)

    def __add__(self, other):
        return InProcessMessages(self.messages + other.messages, self.blocks)

    def among(self, blocks):
        return InProcessMessages(self.messages, blocks)

    def on_topics(self, *topics):
        return InProcessMessages([message for message in self.messages if message[1] in topics], self.blocks)

    def map(self, work):
        made = (message for *_, body in self.messages for message in work(iter([pickle.loads(body)])))
        return self.of(made, self.blocks)

    def reduce(self, work, beside=None):
        return self.of((message for task in self._inboxes(beside) for message in work(*task)), self.blocks)

    def tabulate(self, work, schema, beside=None):
        tables = [work(inbox).select(schema.names).cast(schema) for _, inbox in self._inboxes(beside)]
        return InProcessRows(pa.concat_tables([schema.empty_table(), *tables]))

    def reports(self):
        return [pickle.loads(body) for block, _, body in self.messages if block == DRIVER]

    def _inboxes(self, beside):
        inboxes = defaultdict(lambda: defaultdict(list))
        for block, topic, body in self.messages + (beside.messages if beside else []):
            assert 0 <= block < self.blocks
            inboxes[block][topic].append(pickle.loads(body))
        return inboxes.items()

    def _itself(self, *_):
        return self

    shuffled = checkpoint = cached = discard = __enter__ = _itself

    def __exit__(self, *_):
        pass


@dataclass
class InProcessRows:
    table: pa.Table
    highest: float | None = None
    inputs: tuple = ()

    def summed(self, column):
        sums = self.table.group_by([name for name in self.table.column_names if name != column])
        return InProcessRows(sums.aggregate([(column, "sum")]).rename_columns({f"{column}_sum": column}))

    def ranked(self, shown, descending, ascending, limit):
        order = [(name, "descending") for name in descending] + [(name, "ascending") for name in ascending]
        return InProcessRows(
            self.table.sort_by(order).select(shown)[:limit], pc.max(self.table[descending[0]]).as_py()
        )

    @property
    def row_count(self):
        return len(self.table)

    def to_table(self):
        return self.table

    def stream(self):
        return Stream.of(self.table)
