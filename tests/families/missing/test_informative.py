import numpy as np
import pandas as pd
import pytest

from support import columns_with, finding, homes, judge

KEY = "missing.informative"


def test_nulls_that_follow_the_target_or_a_level_are_named():
    rows, rng = homes(2000), np.random.default_rng(5)
    rows["lot"] = rows.lot.mask((rows.price > rows.price.median()) & (rng.random(2000) < 0.4))
    rows["age"] = rows.age.mask((rows.town == "east") & (rng.random(2000) < 0.5))
    rows["sqft"] = rows.sqft.mask(rng.random(2000) < 0.2)
    result = judge(KEY, test=rows, target="price")
    assert columns_with(result, "warn") == {"lot", "age"}
    assert finding(result, column="lot", statistic="with_target").status == "warn"
    by_town = finding(result, column="age", statistic="with_feature")
    assert by_town.evidence["other"] == "town"
    assert by_town.value == pytest.approx(np.corrcoef(rows.age.isna(), rows.town == "east")[0, 1])


def test_a_link_is_found_among_thousands_of_conditions_and_too_many_columns_are_refused():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({f"x{at:03}": rng.normal(size=201) for at in range(200)})
    rows["x000"] = rows.x000.mask(rows.x199 <= rows.x199.median())
    found = finding(judge(KEY, test=rows), column="x000")
    assert (found.value, found.evidence["other"]) == (pytest.approx(1), "x199")
    refused = judge(KEY, {"most_columns": 199}, test=rows)
    assert refused.status == "error"
    assert "200 are more than `most_columns`" in refused.message


def test_nulls_that_go_with_being_sold():
    roll = homes(3000)
    roll["lot"] = roll.lot.mask((roll.index >= 500) & (roll.index % 5 == 0))
    found = finding(judge(KEY, test=roll[:500], population=roll, id="pin"), status="warn")
    assert (found.statistic, found.column, found.value) == ("with_sold", "lot", -0.2)


def test_a_few_random_nulls_among_many_columns_are_quiet():
    for seed in range(10):
        rng, rows = np.random.default_rng(seed), homes(100, seed)
        rows = rows.assign(**{f"x{at}": rng.normal(size=100) for at in range(20)})
        assert judge(KEY, test=rows.mask(rng.random(rows.shape) < 0.03)).status == "pass"
