"""Starting and stopping Spark, quietly, and with a plain reason when it cannot start."""

import logging
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkkit.errors import LinkkitError, UsageError, needs_extra
from linkkit.spark.runtime import adapter
from linkkit.spark.runtime.failures import explained, on_driver

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

_MASTERS = r"local(\[(\d+|\*)(, *\d+)?\])?|local-cluster\[\d+, *\d+, *\d+\]|yarn|(spark|k8s)://\S+"
_CONNECT_SECONDS, _REGISTER_SECONDS, _PATIENCE_SECONDS = 10, 30, 300
_NEEDS_JAVA = "`spark` needs Java 17 or later"
_DEFAULTS = {
    "spark.app.name": "linkkit",
    "spark.ui.showConsoleProgress": "false",
    "spark.hadoop.yarn.resourcemanager.connect.max-wait.ms": "20000",
}
_ON_THIS_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.locality.wait": "0",
}


def is_local(master: str) -> bool:
    """Whether all of the cluster is on this machine."""
    return bool(re.match(r"local|spark://(localhost|127\.0\.0\.1):\d+$", master))


def check_master(master: str) -> None:
    if not re.fullmatch(_MASTERS, master):
        raise UsageError(
            f"`spark` {master}: not a Spark master; give local[N], spark://HOST:PORT, yarn or k8s://HOST:PORT"
        )


@contextmanager
def spark_session(master: str, conf: Mapping[str, str]) -> Iterator["SparkSession"]:
    """A session of our own. If this process runs Spark already, that is used, and is left running."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"(pyspark|py4j)\b")
        with needs_extra("spark", "`spark`"):
            import pandas  # noqa: F401  (PySpark wants it for Arrow too)
            from pyspark.sql import SparkSession
        running = SparkSession.getActiveSession() or stack.enter_context(_started(master, conf))
        if running.sparkContext.master != master:
            raise UsageError(f"`spark` {master}: this process is on {running.sparkContext.master} already")
        with on_driver():
            yield running.newSession()


@contextmanager
def _started(master: str, conf: Mapping[str, str]) -> Iterator["SparkSession"]:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    _require_java()
    _require_listener(master)
    settings = SparkConf(loadDefaults=False).setMaster(master)
    settings.setAll(list({**_DEFAULTS, **(_ON_THIS_MACHINE if is_local(master) else {}), **conf}.items()))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="linkkit-spark-")))
        for name, value in _variables(master, scratch).items():
            if name not in os.environ:
                os.environ[name] = value
                stack.callback(os.environ.pop, name, None)
        gateway, process = _start_jvm(settings, scratch / "log", stack)
        with on_driver(), _own_interrupts(), _registering(master, process):
            context = SparkContext(conf=settings, gateway=gateway)
        if python := context.getConf().get("spark.pyspark.python"):
            adapter.use_python(context, python)
        session = SparkSession(context)
        stack.callback(_stop, session)
        stack.callback((timer := threading.Timer(_PATIENCE_SECONDS, _warn_if_idle, [context])).cancel)
        timer.start()
        yield session


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """Undo PySpark's handler of Ctrl-C, which calls the JVM even while another call is under way."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        with suppress(ValueError):  # not the main thread, so PySpark could not either
            signal.signal(signal.SIGINT, handler)


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        place = f"in JAVA_HOME, {home}" if home else "on the PATH"
        raise LinkkitError(f"{_NEEDS_JAVA}, and there is none {place}; install it, or set JAVA_HOME")


def _require_listener(master: str) -> None:
    """Fail quickly if nothing listens. Spark would try for a minute or more, and then not say why."""
    if not (remote := re.fullmatch(r"(?:spark://|k8s://(?:https?://)?)([^/]+)/?", master)):
        return
    for address in remote[1].split(","):  # standby masters follow the first
        host, _, port = address.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 2**16):
            raise UsageError(f"`spark` {master}: write the master's address as HOST:PORT")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
            return
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
    raise LinkkitError(
        f"{master}: cannot reach the Spark master ({cause}); check its address, and that it runs"
    )


@contextmanager
def _registering(master: str, jvm: Any) -> Iterator[None]:
    """Give up on an address that takes connections but is no standalone master."""
    if not (master.startswith("spark://") and jvm):
        yield
        return
    timer = threading.Timer(_REGISTER_SECONDS, jvm.terminate)
    timer.start()
    try:
        yield
    except Exception:
        if timer.is_alive():
            raise
        raise LinkkitError(
            f"{master}: no Spark master answered in {_REGISTER_SECONDS} s; check its port and its version"
        ) from None
    finally:
        timer.cancel()


def _variables(master: str, scratch: Path) -> dict[str, str]:
    """The defaults that PySpark reads from the environment and nowhere else."""
    variables = {"PYSPARK_PYTHON": sys.executable}
    if is_local(master):
        variables["SPARK_LOCAL_IP"] = "127.0.0.1"
    if master.startswith("local-cluster"):
        # Its workers write under SPARK_HOME, so they get one that is writable and is removed afterwards.
        (home := scratch / "home").mkdir()
        for part in adapter.spark_home().iterdir():
            if part.name != "work":
                (home / part.name).symlink_to(part)
        variables["SPARK_HOME"] = str(home)
    return variables


def _start_jvm(settings: Any, log_path: Path, stack: ExitStack) -> tuple[Any, Any]:
    """The driver's JVM. Whatever it and its Python workers print goes to stderr under -v, else to a file."""
    from pyspark.errors import PySparkException

    verbose = log.isEnabledFor(logging.INFO)
    logging.getLogger("py4j").setLevel(logging.WARNING if verbose else logging.CRITICAL)
    # py4j also logs to the root logger, which would give itself a handler on stderr.
    logging.getLogger().addHandler(silence := logging.NullHandler())
    stack.callback(logging.getLogger().removeHandler, silence)
    log_file = stack.enter_context(log_path.open("wb"))
    try:
        return stack.enter_context(adapter.jvm(settings, 2 if verbose else log_file))
    except PySparkException as error:
        printed = log_path.read_text(errors="replace")
        if "UnsupportedClassVersionError" in printed:
            raise LinkkitError(f"{_NEEDS_JAVA}, and this one is older; set JAVA_HOME") from None
        raise explained(printed or str(error)) from error


def _warn_if_idle(context: Any) -> None:
    """Waiting for a busy cluster is no error, but nobody should be left to wonder."""
    if not context.master.startswith("local") and not adapter.executor_count(context):
        doubt = "is it busy, or too small for spark.executor.memory?"
        log.warning("%s has given no executor yet; %s", context.master, doubt)


def _stop(session: "SparkSession") -> None:
    from py4j.protocol import Py4JError

    with suppress(Py4JError, OSError):  # the JVM may be what failed
        session.stop()
