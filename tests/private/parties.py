"""A folder of parties for a test, and their processes."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from linkkit.private import demo
from linkkit.private.roster import read_roster
from tests.conftest import Result

THREE = ("ann", "bob", "cyd")
FIVE = (*THREE, "dee", "eve")
PATIENCE = 300


@dataclass
class Parties:
    folder: Path
    names: tuple

    @classmethod
    def set_up(cls, folder, names=THREE, owners=None, links=None):
        if owners is None:
            owners, links = demo.made_up_payments(names, 12, 50)
        demo.set_up(folder, names, owners, links)
        return cls(folder, names)

    @property
    def roster(self):
        return read_roster(self.folder / "roster.toml")

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new, 1))

    def arguments(self, score, name, *extra):
        return [*demo.party_arguments(self.folder, score, name), *map(str, extra)]

    @contextmanager
    def started(self, score, name, *extra, module="linkkit"):
        command = [sys.executable, "-m", module, *self.arguments(score, name, *extra)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, score, *extra, status=0, module="linkkit"):
        """Run them all to the end; their results by name."""
        with ExitStack() as stack:
            processes = {
                name: stack.enter_context(self.started(score, name, *extra, module=module))
                for name in self.names
            }
            return {name: finished(process, status) for name, process in processes.items()}


def finished(process, status=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, err.decode()
    return Result(status, out, err.decode())


def wait_for_message(process, words):
    """Read a `-v` process's messages as far as these words."""
    assert any(words in line.decode() for line in process.stderr)


def l1_errors(results, plain):
    """For each column, how far all the parties' rows together are from the plain command's."""
    rows = [row for result in results.values() for row in result.rows]
    assert sorted(row[0] for row in rows) == sorted(row[0] for row in plain.rows)
    pairs = list(zip(sorted(rows), sorted(plain.rows), strict=True))
    return [sum(abs(float(a[at]) - float(b[at])) for a, b in pairs) for at in range(1, len(rows[0]))]
