import io
import os
import sys
from dataclasses import dataclass
from json import loads
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from linkkit.cli.main import run

os.environ["LINKKIT_TRACEBACK"] = "1"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    @property
    def lines(self):
        return self.out.splitlines()

    @property
    def rows(self):
        return [line.split("\t") for line in self.lines]

    @property
    def scores(self):
        return {row[0]: float(row[1]) for row in self.rows}

    @property
    def json(self):
        return loads(self.out)


@pytest.fixture
def linkkit(tmp_path, monkeypatch):
    """Run a command line in this process, in a fresh folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin="", status=0):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            actual = run([str(argument) for argument in arguments])
        out.flush()
        result = Result(actual, out.buffer.getvalue(), err.getvalue())
        assert status is None or actual == status, result.err
        return result

    return call


@pytest.fixture
def kernels(monkeypatch):
    """Call it to choose the compiled kernels, or the plain paths, whatever the size of the work."""
    return lambda wanted: monkeypatch.setattr("linkkit._runtime.tuning.kernel_pays", lambda _seconds: wanted)


@pytest.fixture(scope="session")
def public_data():
    """The folder of other people's files, which are not part of this repository."""
    if not os.environ.get("LINKKIT_DATA"):
        pytest.skip("LINKKIT_DATA does not name the folder of public data")
    return Path(os.environ["LINKKIT_DATA"])
