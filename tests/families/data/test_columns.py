import numpy as np
import pandas as pd
import pytest

import fitgate
from support import columns_with, finding, homes, judge


def planted(column, value, rows=12):
    table = homes().drop(columns="pin")
    table[column] = table[column].mask(table.index < rows, value)
    return table


@pytest.mark.parametrize(
    ("column", "value", "statistic", "shown"),
    [
        ("sqft", -999, "placeholders", "-999"),
        ("age", -1, "placeholders", "-1"),
        ("age", 9999, "placeholders", "9999"),
        ("price", 0, "zeros", "0"),
        ("town", "", "placeholders", ""),
        ("town", " N/A", "placeholders", " N/A"),
        ("town", "North ", "spellings", "North "),
        ("sold_on", pd.Timestamp("1900-01-01"), "placeholders", "1900-01-01"),
    ],
)
def test_a_placeholder_is_found_with_its_count(column, value, statistic, shown):
    result = judge("data.placeholders", test=planted(column, value), target="price")
    assert columns_with(result, "warn") == {column}
    assert finding(result, column=column, statistic=statistic).evidence["values"][shown] == 12


def test_real_values_that_look_like_placeholders_are_left_alone():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "percent": rng.integers(0, 100, 5000),
            "cents": rng.integers(0, 1000, 5000),
            "sign": rng.integers(-1, 2, 5000),
            "change": rng.integers(-9, 10, 5000),
            "garage": rng.choice(["None", "B", "B-", "1-12", "11-2"], 5000),
            "born": pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(0, 900, 5000), "D"),
        }
    )
    assert judge("data.placeholders", test=rows).status == "pass"


def test_the_users_own_placeholders_are_found():
    result = judge("data.placeholders", {"values": [1234, "tbd"]}, test=planted("sqft", 1234))
    assert columns_with(result, "warn") == {"sqft"}


@pytest.mark.parametrize("word", ["N/A", "ask agent"])
@pytest.mark.parametrize("saved", [True, False])
def test_words_among_numbers_are_found(tmp_path, word, saved):
    rows = homes().astype({"sqft": str})
    rows.loc[:2, "sqft"] = word
    rows.to_csv(tmp_path / "homes.csv", index=False)
    result = judge("data.placeholders", test=tmp_path / "homes.csv" if saved else rows)
    assert finding(result, column="sqft").evidence["values"] == {word: 3}


@pytest.mark.parametrize(
    ("column", "value"), [("sqft", 1e6), ("price", 1), ("age", -999), ("lot", np.inf)]
)
def test_a_far_value_is_found(column, value):
    result = judge("data.outliers", test=planted(column, value, 2))
    assert columns_with(result, "warn") == {column}
    assert finding(result, column=column).evidence["rows"] == 2


def test_long_tails_are_not_outliers():
    rng, rows = np.random.default_rng(0), 20_000
    table = {
        "normal": rng.normal(size=rows),
        "uniform": rng.random(rows),
        "lognormal": rng.lognormal(0, 1.5, rows),
        "mostly_zero": rng.exponential(size=rows) * (rng.random(rows) < 0.03),
        "street": rng.integers(0, 850, rows).astype(str),
    }
    assert judge("data.outliers", test=pd.DataFrame(table)).status == "pass"


def test_constant_nearly_constant_and_unique_columns():
    rows = homes().assign(one=1, pool=lambda rows: rows.index < 3, lift=lambda rows: rows.index < 6)
    result = judge("data.constant", test=rows)
    assert columns_with(result, "warn") == {"one", "pool", "pin"}
    assert finding(result, column="pool").value == 597 / 600
    assert "pin" not in columns_with(judge("data.constant", test=rows, id="pin"), "warn")


def test_collinear_pairs_dummies_and_renamed_levels():
    rows = homes().assign(sqm=lambda rows: np.log(rows.sqft), zone=lambda rows: rows.town.str[::-1])
    dummies = pd.get_dummies(rows.town)
    result = judge("data.collinearity", test=rows.join(dummies), target="price")
    assert {frozenset(f.evidence["columns"]) for f in result.findings if f.status == "warn"} == {
        frozenset(each) for each in (["sqft", "sqm"], ["town", "zone"], dummies)
    }
    full_rank = homes().join(dummies.iloc[:, 1:])
    assert judge("data.collinearity", test=full_rank, target="price").status == "pass"


def test_model_presets_seek_zeros_only_outside_the_features():
    rows = planted("price", 0).assign(sqft=planted("sqft", 0).sqft)
    data = fitgate.Data(test=rows, target="price")
    for preset, columns in (("audit", {"price", "sqft"}), ("regression", {"price"})):
        (result,) = fitgate.run(data, extends=preset, only="data.placeholders").results
        assert columns_with(result, "warn") == columns
