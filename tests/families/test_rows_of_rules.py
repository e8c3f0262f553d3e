"""`--rows` lists every row that breaks a column rule."""

import pandas as pd
import pytest

from support import cli, homes, write

GX = "schema.expectations: {suite: [expect_column_values_to_be_between: {column: age, %s}]}"
ONLY_NORTH = """row_condition: 'col("town") == "north"', condition_parser: great_expectations"""


@pytest.mark.parametrize(
    ("check", "broken"),
    [
        ("schema.pandera: {schema: {columns: {age: {checks: {less_than: 20}}}}}", "age >= 20"),
        (GX % "max_value: 20", "age > 20"),
        (GX % f"max_value: 20, {ONLY_NORTH}", "age > 20 and town == 'north'"),
    ],
)
def test_every_offending_row_is_written_with_its_id(check, broken, tmp_path, monkeypatch):
    if "expectations" in check:
        pytest.importorskip("great_expectations")
    monkeypatch.chdir(tmp_path)
    rows = homes(3000)
    rows.to_parquet("homes.parquet")
    data = "data: {test: {path: homes.parquet, where: {town: [north, south]}}}\n"
    write("gate.yaml", f"{data}columns: {{id: pin}}\nchecks:\n  - {check}")
    assert cli("run", "gate.yaml", "--rows", "rows.parquet").code == 1
    written = pd.read_parquet("rows.parquet")
    expected = rows[rows.town.isin(["north", "south"])].query(broken)
    assert len(expected) > 200  # the most that Great Expectations lists by default
    assert (
        dict(zip(written.pin, written.age, strict=True)) == expected.set_index("pin").age.to_dict()
    )
    assert written.reason.str.startswith("breaks").all()
