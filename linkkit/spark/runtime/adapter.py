"""Every use of a name that is private to PySpark or py4j. They are why PySpark has an upper bound."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

_EXIT_SECONDS = 20


def hadoop_path(session: Any, url: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and the path in full."""
    path = session._jvm.org.apache.hadoop.fs.Path(url)
    system = path.getFileSystem(session._jsc.hadoopConfiguration())
    return system, system.makeQualified(path)


@contextmanager
def checkpoints_in(session: Any, url: str) -> Iterator[None]:
    """Use a new folder for checkpoints, and then remove it. The context may be someone else's."""
    from py4j.protocol import Py4JError

    (system, folder), scala = hadoop_path(session, url), session._jsc.sc()
    previous = scala.getCheckpointDir()
    try:
        scala.setCheckpointDir(folder.toString())
        yield
    finally:
        with suppress(Py4JError, OSError):  # the JVM may be what failed
            getattr(scala, "checkpointDir_$eq")(previous)  # unlike the public call, this can set none
            system.delete(folder, True)


def checkpoint_file(frame: Any) -> str:
    return str(frame._jdf.queryExecution().logical().rdd().getCheckpointFile().get())


def scratch_folder(context: Any) -> Path:
    """A folder on the driver that lasts as long as the context."""
    return Path(context._temp_dir)


def executor_count(context: Any) -> int:
    return len(context._jsc.statusTracker().getExecutorInfos()) - 1  # the driver is listed too


def use_python(context: Any, path: str) -> None:
    """Set the executors' Python, as spark-submit would have."""
    context.pythonExec = path


def spark_home() -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return Path(_find_spark_home())


def spark_schema(schema: pa.Schema) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(schema)


@contextmanager
def jvm(settings: Any, sink: Any) -> Iterator[tuple[Any, Any]]:
    """The gateway to this process's JVM, and its `Popen` unless spark-submit started it.

    If there is none, one is started that prints to `sink`, and is ended afterwards.
    """
    from pyspark import SparkContext, java_gateway

    running, streams = SparkContext._gateway, {"stdout": sink, "stderr": sink}
    gateway: Any = running or java_gateway.launch_gateway(settings, streams)  # type: ignore[no-untyped-call]
    try:
        yield gateway, gateway.proc
    finally:
        if gateway.proc and not running:
            gateway.close()
            SparkContext._gateway = SparkContext._jvm = None  # so that PySpark can start another
            gateway.proc.stdin.close()  # this tells it to exit
            with suppress(subprocess.TimeoutExpired):
                gateway.proc.wait(_EXIT_SECONDS)
            gateway.proc.kill()
            gateway.proc.wait()


def close_thread_connection() -> None:
    """Close this thread's socket to the JVM. py4j opens another for the next call."""
    from pyspark import SparkContext

    client = getattr(SparkContext._gateway, "_gateway_client", None)
    if client and hasattr(client, "get_thread_connection") and (connection := client.get_thread_connection()):
        connection.close()
