"""Every use of a name that is private to PySpark or py4j. They are why PySpark has an upper bound."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa


def hadoop_path(session: Any, url: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and the path in full."""
    path = session._jvm.org.apache.hadoop.fs.Path(url)
    system = path.getFileSystem(session._jsc.hadoopConfiguration())
    return system, system.makeQualified(path)


def checkpoint_folder_restorer(context: Any) -> Callable[[], None]:
    """A function that sets the checkpoint folder back to what it is now, even if that is none."""
    scala = context._jsc.sc()
    previous = scala.getCheckpointDir()
    return lambda: getattr(scala, "checkpointDir_$eq")(previous)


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


def running_gateway() -> Any:
    """This process's connection to a JVM, or None."""
    from pyspark import SparkContext

    return SparkContext._gateway


def launch_gateway(settings: Any, streams: Mapping[str, Any]) -> Any:
    """Start a JVM, with these arguments of `subprocess.Popen`."""
    from pyspark import java_gateway

    return java_gateway.launch_gateway(settings, dict(streams))  # type: ignore[no-untyped-call]


def jvm_process(gateway: Any) -> Any:
    """The JVM's `Popen`, or None if spark-submit started it."""
    return gateway.proc


def forget_gateway() -> None:
    """Let PySpark start a new JVM the next time that it needs one."""
    from pyspark import SparkContext

    SparkContext._gateway = SparkContext._jvm = None


def close_thread_connection() -> None:
    """Close this thread's socket to the JVM. py4j opens another for the next call."""
    client = getattr(running_gateway(), "_gateway_client", None)
    if client and hasattr(client, "get_thread_connection") and (connection := client.get_thread_connection()):
        connection.close()
