"""An input's bad rows, which spill to disk if there are many."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Spool, StringSpool, spans, to_numpy
from linkkit.errors import InputError

SCHEMA = pa.schema(
    [
        ("file", pa.large_string()),
        ("line", pa.int64()),
        ("reason", pa.large_string()),
        ("text", pa.large_string()),
    ]
)
_BLOCK_ROWS = 1 << 16


class Rejects:
    def __init__(self, file: str, unit: str) -> None:
        self._file, self._unit = file, unit
        self._lines, self._reasons, self._texts = Spool(np.int64), StringSpool(), StringSpool()
        self.line_count = 0

    def add(self, rejects: pa.Table, line_count: int) -> None:
        """Add the next piece's bad rows, whose lines are counted from its own start."""
        if len(rejects):
            self._lines.append(to_numpy(rejects["line"]) + self.line_count)
            self._reasons.append(rejects["reason"].combine_chunks())
            self._texts.append(rejects["text"].combine_chunks())
        self.line_count += line_count

    @cached_property
    def table(self) -> pa.Table:
        """All of them. No more can be added after this."""
        lines = self._lines.finish()
        name = pa.scalar(self._file, pa.large_string())
        block = pa.repeat(name, min(len(lines), _BLOCK_ROWS))
        file = pa.chunked_array(
            [block[: span.stop - span.start] for span in spans(len(lines), _BLOCK_ROWS)], name.type
        )
        return pa.table([file, lines, self._reasons.finish(), self._texts.finish()], schema=SCHEMA)

    def error(self, consequence: str) -> InputError:
        """A message that opens with the first bad row."""
        (first,) = self.table.slice(0, 1).to_pylist()
        return InputError(f"{self._file}, {self._unit} {first['line']}", f"{first['reason']}; {consequence}")
