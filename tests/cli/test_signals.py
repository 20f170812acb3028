import signal
import subprocess
import sys

SIGNALLED_IN_A_FINALIZER = """
import signal, time
from linkkit.cli import signals

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

signals.exit_by_exception()
try:
    Finalized()
    time.sleep(30)
finally:
    print("cleaned up")
"""


def test_a_signal_that_comes_during_a_finalizer_still_ends_the_run():
    run = subprocess.run([sys.executable, "-c", SIGNALLED_IN_A_FINALIZER], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (128 + signal.SIGTERM, "cleaned up\n", "")
