import os
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from linkkit.api import spark
from tests.spark.agreement import assert_agree
from tests.spark.in_process import InProcessCluster


@pytest.fixture(scope="session")
def java():
    pytest.importorskip("pyspark", reason="the spark extra is not installed")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java, and there is none on the PATH")


@pytest.fixture
def in_blocks(linkkit, monkeypatch):
    """Run a command locally and in blocks, check that they agree, and return the second result."""

    def both(*command, blocks=3, status=0):
        monkeypatch.setattr(spark, "connect", lambda *_: nullcontext(InProcessCluster(blocks)))
        local, remote = linkkit(*command, status=status), linkkit(*command, "--spark", "local", status=status)
        assert_agree(command, local, remote)
        return remote

    return both


def _status(pid):
    """The fields of /proc/PID/stat that follow the process's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def living_in_session(leader):
    found = []
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError):
            state, _, _, session, *_ = _status(pid)
            found += [pid] if int(session) == leader and state != "Z" else []
    return found
