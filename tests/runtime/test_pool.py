"""The thread pool."""

import subprocess
import sys

INTERRUPTED_WHILE_STARTING = """
import threading
from linkkit._runtime import resources

def start_and_be_interrupted(thread, start=threading.Thread.start):
    start(thread)
    raise SystemExit(7)

threading.Thread.start = start_and_be_interrupted
with resources.limits(threads=2, memory=1 << 30):
    resources.run_all(abs, [1, 2])
"""


def test_a_signal_that_comes_while_a_thread_starts_does_not_leave_the_process_hanging():
    assert subprocess.run([sys.executable, "-c", INTERRUPTED_WHILE_STARTING], timeout=60).returncode == 7
