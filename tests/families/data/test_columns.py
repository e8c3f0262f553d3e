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


def test_collinearity_says_when_there_are_too_many_pairs():
    rows = homes()[["sqft", "lot", "age", "town"]]
    assert judge("data.collinearity", {"most_columns": 3}, test=rows).status == "pass"
    refused = judge("data.collinearity", {"most_columns": 2}, test=rows)
    assert refused.status == "error"
    assert "3 are more than `most_columns`" in refused.message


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


@pytest.mark.parametrize("rows", [12, 120, 300, 540])
@pytest.mark.parametrize(("column", "code"), [("lot", -200), ("age", -40), ("frost", -200)])
def test_any_lone_negative_code_is_found_in_any_share(column, code, rows):
    table = homes().assign(frost=lambda rows: rows.age / 4 - 5)
    table[column] = table[column].mask(table.index < rows, code)
    found = finding(judge("data.placeholders", test=table), status="warn")
    assert (found.column, found.evidence["values"]) == (column, {str(code): rows})


@pytest.mark.parametrize(("name", "roles"), [("SalePrice", {}), ("paid", {"target": "paid"})])
def test_a_quarter_of_prices_at_zero_is_found_and_basements_are_not(name, roles):
    rows = planted("price", 0, 150).rename(columns={"price": name})
    rows["basement"] = (rows.sqft // 2).mask(rows.index % 4 == 0, 0)
    found = finding(judge("data.placeholders", test=rows, **roles), status="warn")
    assert (found.column, found.evidence["rows"]) == (name, 150)


def test_honest_heaps_are_no_placeholders():
    rng, rows = np.random.default_rng(0), 3000
    table = {
        "claim": rng.lognormal(7, 1, rows) * (rng.random(rows) < 0.3),
        "delay": rng.geometric(0.2, rows) - 4,
        "percent_change": np.maximum(-100, rng.normal(0, 70, rows)),
        "step": rng.choice([-10, 0, 10], rows),
    }
    assert judge("data.placeholders", test=pd.DataFrame(table), target="claim").status == "pass"


@pytest.mark.parametrize(
    "levels", [("brick / stone", "brick/stone"), ("Oak,ash", "oak, ash"), ("a - b", "a-b")]
)
def test_spaces_around_punctuation_are_another_spelling(levels):
    result = judge("data.placeholders", test=pd.DataFrame({"wall": [*levels, "wood"] * 40}))
    assert finding(result, statistic="spellings").evidence["values"] == dict.fromkeys(levels, 40)


def test_a_note_among_numbers_is_counted_and_not_quoted():
    rows = homes().astype({"sqft": str})
    rows.loc[:2, "sqft"] = "ring the owner's daughter first"
    found = finding(judge("data.placeholders", test=rows), column="sqft")
    assert (found.evidence["rows"], "daughter" in found.model_dump_json()) == (3, False)
