"""Finding or starting Spark, and turning its failures into messages."""

import os
import re
import shlex
import shutil
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession

from fitgate.common.parallel import thread_count
from fitgate.common.secrets import scrubbed
from fitgate.errors import InputError

_LOOPBACK = "127.0.0.1"
_STARTING = threading.Lock()
_FLAGS = {"--master": "spark.master", "--remote": "spark.remote"}
_FLAGS |= {"--driver-memory": "spark.driver.memory"}
_VARIABLES = {"MASTER": "spark.master", "SPARK_REMOTE": "spark.remote"}
_VARIABLES |= {"SPARK_DRIVER_MEMORY": "spark.driver.memory"}
# A suite is a hundred short queries, and by default the JVM spends more time compiling than they
# take to run. So it optimises only code that sees every row, and Spark reuses the code that it
# generates, which it otherwise names after its place in a query.
_JAVA_OPTIONS = (
    "-XX:InitialRAMPercentage=25",
    "-XX:MetaspaceSize=256m",
    "-XX:Tier4InvocationThreshold=200000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=400000",
    "-XX:Tier4BackEdgeThreshold=400000",
)
_JAVA_VARIABLES = ("JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "SPARK_SUBMIT_OPTS")
_FOR_MANY_QUERIES = {
    "spark.buffer.pageSize": "4m",
    "spark.memory.fraction": "0.4",  # leaves room to build a broadcast, which Spark does not count
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "1000",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM never compiles a longer method
    "spark.sql.codegen.useIdInClassName": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
}


def session() -> SparkSession:
    """The active session, else the one that Spark's settings describe, else a local one."""
    with _STARTING:
        with suppress(PySparkRuntimeError):
            return SparkSession.active()
        # spark-submit has already applied its settings to the JVM that it started.
        submitted = "PYSPARK_GATEWAY_PORT" in os.environ
        settings = {} if submitted else start_settings()
        if not submitted and not settings.get("spark.remote", "").startswith("sc:"):
            _require_java()
        if settings.get("spark.driver.bindAddress") == _LOOPBACK:
            os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        try:
            with warnings.catch_warnings():
                # Rows travel as Arrow, not pandas, and local Connect applies its settings twice.
                warnings.filterwarnings("ignore", ".*support pandas|Failed to set spark")
                return SparkSession.builder.config(map=settings).getOrCreate()
        except (PySparkException, Py4JError, ImportError, OSError) as error:
            raise InputError(
                f"Spark did not start: {cause_of(error)} Check its master or Connect address, "
                "and that Java is version 17 or later."
            ) from error


def start_settings() -> dict[str, str]:
    """A cluster is used as it is configured. Local mode is quiet and listens only on loopback."""
    configured = _configured()
    where = "spark.remote" if "spark.remote" in configured else "spark.master"
    address = configured.get(where, f"local[{thread_count()}]")
    if not address.startswith("local"):
        return {where: address}
    local = _FOR_MANY_QUERIES | {
        "spark.app.name": "fitgate",
        "spark.connect.grpc.binding.address": _LOOPBACK,
        "spark.driver.extraJavaOptions": _java_options(),
        "spark.driver.host": _LOOPBACK,
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.driver.memory": "2g",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": str(2 * thread_count()),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return {key: value for key, value in local.items() if key not in configured} | {where: address}


def _java_options() -> str:
    """The JVM refuses to start with two garbage collectors, so the user's choice stands alone."""
    chosen = any(re.search(r"\+Use\w+GC\b", os.getenv(name, "")) for name in _JAVA_VARIABLES)
    return " ".join(_JAVA_OPTIONS if chosen else ("-XX:+UseParallelGC", *_JAVA_OPTIONS))


def _configured() -> dict[str, str]:
    """What the user has set, wherever Spark looks, the strongest source last."""
    found: dict[str, str] = {}
    home = os.environ.get("SPARK_HOME")
    folder = os.environ.get("SPARK_CONF_DIR") or (home and Path(home, "conf"))
    if folder and (defaults := Path(folder, "spark-defaults.conf")).is_file():
        found.update(re.findall(r"(?m)^[ \t]*(spark\.[\w.]+)[ \t=:]+(\S+)", defaults.read_text()))
    found.update({key: os.environ[name] for name, key in _VARIABLES.items() if os.getenv(name)})
    arguments = os.environ.get("PYSPARK_SUBMIT_ARGS", "")
    words = shlex.split(re.sub(r"(--[\w-]+)=", r"\1 ", arguments))
    for flag, value in pairwise(words):
        if flag in _FLAGS:
            found[_FLAGS[flag]] = value
        elif flag in ("--conf", "-c"):
            key, _, setting = value.partition("=")
            found[key] = setting
    return found


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise InputError(
            f"Spark needs Java, and there is none in {where}. Install Java 17 or later, or set "
            "SPARK_REMOTE to a Spark Connect address."
        )


def cause_of(error: BaseException) -> str:
    """The lines of a failure that say what happened, without the JVM's stack or the query plan."""
    try:
        text = str(error)
    except (Py4JError, OSError):  # the message lives in a JVM that has gone
        text = type(error).__name__
    lines = [line.strip(": ") for line in text.splitlines() if line.strip()] or [repr(error)]
    first = lines[1] if lines[0].startswith("An error occurred") and lines[1:] else lines[0]
    roots = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    said = [first, *(root for root in roots[-1:] if root not in first)]
    # Spark quotes a malformed row whole, and a row may hold personal text.
    said = [re.sub(r"(Malformed (CSV )?records?)\b.*", r"\1", line) for line in said]
    return " ".join(scrubbed(line)[:500].rstrip(".") + "." for line in said)


@contextmanager
def failures(subject: str) -> Iterator[None]:
    """Whatever goes wrong between here and Spark becomes an `InputError` with its cause."""
    try:
        yield
    except (PySparkException, Py4JError, ConnectionError, EOFError) as error:
        raise InputError(
            f"Spark failed on {subject}: {cause_of(error)} Check that the session is still "
            "running and can read the table; its log has the details."
        ) from error
