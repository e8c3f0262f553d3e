"""Starting Spark, and losing it."""

import os
import subprocess
import sys

import pytest

import fitgate
from fitgate.tables.spark.session import start_settings
from support import homes

LOSE_THE_JVM = """
import fitgate
from fitgate.tables.spark.session import session
frame = session().range(9)
jvm = session().sparkContext._gateway.proc  # nothing public leads to the process
def progress(step, done, total):
    if step == "missing.rate":
        jvm.kill(), jvm.wait()
report = fitgate.run(fitgate.Data(test=frame), checks=["missing.rate"], progress=progress)
print(report.verdict, report.results[0].message)
"""


@pytest.fixture
def unconfigured(monkeypatch):
    for name in ("MASTER", "SPARK_REMOTE", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_SUBMIT_ARGS"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch


def test_local_mode_listens_only_on_loopback(spark):
    assert spark.conf.get("spark.driver.bindAddress") == "127.0.0.1"
    assert spark.conf.get("spark.ui.enabled") == "false"


def test_the_users_settings_come_first(unconfigured, tmp_path):
    (tmp_path / "spark-defaults.conf").write_text("spark.master yarn\nspark.driver.memory=9g\n")
    unconfigured.setenv("SPARK_CONF_DIR", str(tmp_path))
    assert start_settings() == {"spark.master": "yarn"}
    unconfigured.setenv("PYSPARK_SUBMIT_ARGS", "--master=local[3] --conf spark.ui.enabled=true x")
    assert start_settings()["spark.master"] == "local[3]"
    assert not {"spark.driver.memory", "spark.ui.enabled"} & start_settings().keys()
    unconfigured.setenv("SPARK_REMOTE", "sc://localhost")
    assert start_settings() == {"spark.remote": "sc://localhost"}


def test_missing_java_gives_cause_and_remedy(tmp_path):
    homes(5).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "gate.yaml").write_text("data: {test: t.parquet}\nchecks: [missing.rate]\n")
    done = subprocess.run(
        [sys.executable, "-m", "fitgate", "run", "gate.yaml", "--engine", "spark"],
        cwd=tmp_path,
        env=os.environ | {"JAVA_HOME": str(tmp_path), "COLUMNS": "500"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "Install Java 17" in done.stdout and "Traceback" not in done.stderr


def test_a_failed_job_is_an_error_with_its_cause(spark):
    frame = spark.range(9).selectExpr("if(id = 5, raise_error('the disk is full'), id) AS x")
    report = fitgate.run(fitgate.Data(test=frame), checks=["missing.rate"])
    message = report.results[0].message
    assert report.verdict == "error"
    assert "the disk is full" in message and "\n" not in message


def test_a_lost_connection_is_an_error_with_its_cause():
    done = subprocess.run([sys.executable, "-c", LOSE_THE_JVM], capture_output=True, text=True)
    assert "error missing.rate" in done.stdout and "Spark failed on table 'test'" in done.stdout


@pytest.mark.parametrize(("given", "collectors"), [("-Xss2m", 1), ("-XX:+UseSerialGC", 0)])
def test_no_second_garbage_collector_is_chosen(given, collectors, monkeypatch):
    monkeypatch.setenv("JDK_JAVA_OPTIONS", given)
    assert start_settings()["spark.driver.extraJavaOptions"].count("GC") == collectors
