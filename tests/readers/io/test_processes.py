"""Helper processes, as a program that calls the library meets them."""

import subprocess
import sys

import pytest

_WITH_CLOSED_STREAMS = """
import os, sys
from linkkit.readers.io import processes
os.closerange(0, 3)
processes.fork_ahead(int(sys.argv[1]))
sys.exit(processes.call(os.getppid) != os.getpid())
"""


@pytest.mark.parametrize("forks", [0, 1])
def test_a_helper_answers_a_program_that_has_closed_its_standard_streams(forks):
    assert (
        subprocess.run([sys.executable, "-c", _WITH_CLOSED_STREAMS, str(forks)], timeout=60).returncode == 0
    )
