"""A standalone Spark cluster on the loopback interface: a master and two workers, each a process."""

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from linkkit.spark.runtime import adapter

# On graphs this small, Java's optimising compiler costs more than it saves.
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_START_SECONDS = 180


class Standalone(NamedTuple):
    url: str
    workers: list[subprocess.Popen]


@contextmanager
def standalone_cluster(folder):
    environment = os.environ | {
        "SPARK_HOME": str(adapter.spark_home()),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": f"{SHORT_LIVED} -Dspark.master.rest.enabled=false",
    }
    with ExitStack() as stack:

        def start(name, main, *arguments):
            command = [adapter.spark_home() / "bin/spark-class", f"org.apache.spark.deploy.{main}"]
            command += ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0", *arguments]
            with open(folder / f"{name}.log", "wb") as log:
                process = subprocess.Popen(
                    command, stdout=log, stderr=log, env=environment, cwd=folder, start_new_session=True
                )
            stack.callback(kill, process)
            return process

        url = _logged(start("master", "master.Master"), folder / "master.log", r"spark://127\.0\.0\.1:\d+")
        workers = [
            start(name, "worker.Worker", "--cores", "1", "--memory", "1g", "--work-dir", folder / name, url)
            for name in ("first", "second")
        ]
        for worker, name in zip(workers, ("first", "second"), strict=True):
            _logged(worker, folder / f"{name}.log", "Successfully registered")
        yield Standalone(url, workers)


def kill(process):
    """End a daemon together with its executors, as the loss of its machine would."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _logged(process, log, pattern):
    deadline = time.monotonic() + _START_SECONDS
    while not (found := re.search(pattern, log.read_text(errors="replace"))):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
        time.sleep(0.1)
    return found[0]
