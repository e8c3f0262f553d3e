"""Suites and results in each released format. They must open whole, so they are never edited."""

import json
import shutil

import pytest

import fitgate
from support import ROOT, cli, homes

FORMATS = sorted((ROOT / "tests" / "stored").iterdir())


def write_tables():
    rows = homes(1200)
    rows = rows.assign(
        estimate=rows["price"] * (0.85 + rows["age"] / 300), last_estimate=rows["sqft"] * 120
    )
    sales = rows[(rows.index % 3 == 0) | (rows["age"] < 10)]
    rows.drop(columns=["price", "sold_on"]).to_parquet("population.parquet")
    sales[:300].to_parquet("train.parquet")
    sales[300:].to_csv("test.csv", index=False)


def kept(stored, opened):
    """Whether all that was stored is there. A later version may add to it."""
    if isinstance(stored, dict):
        return all(key in opened and kept(value, opened[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(opened) and all(map(kept, stored, opened))
    return stored == opened


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_result_opens_whole_and_draws(folder, here):
    path = folder / "result.json"
    assert kept(json.loads(path.read_text()), fitgate.Report.read(path).to_dict())
    assert (
        cli("report", path, "--html", "r.html", "--markdown", "r.md", "--junit", "r.xml").code == 0
    )


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_suite_still_runs_every_check_that_it_did(folder, here):
    write_tables()
    now = {
        each.name: each for each in fitgate.run(shutil.copy(folder / "suite.yaml", here)).results
    }
    assert {each.name for each in fitgate.Report.read(folder / "result.json").results} <= now.keys()
    assert "error" not in {each.status for each in now.values()}
    assert (now["balance.smd"].status, now["model.metric[rmse]"].findings[0].max) == ("warn", 60000)
