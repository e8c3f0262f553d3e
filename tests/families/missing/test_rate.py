import pytest

from support import columns_with, finding, homes, judge


def test_rates_overall_by_segment_and_by_period_match_pandas():
    frame = homes()
    frame["lot"] = frame["lot"].where((frame["town"] != "east") | (frame["age"] > 50))
    options = {"max": 0.2, "by": ["town", "year"], "columns": "lot"}
    result = judge("missing.rate", options, test=frame, time="sold_on")
    null = frame["lot"].isna()
    assert finding(result).value == pytest.approx(null.mean())
    in_2022 = null[frame["sold_on"].dt.year == 2022].mean()
    assert finding(result, segment={"year": "2022"}).value == pytest.approx(in_2022)
    assert [each.segment for each in result.findings if each.status == "fail"] == [{"town": "east"}]


def test_without_a_limit_only_a_wholly_null_column_warns():
    frame = homes().assign(empty=None, lists=[[1]] * 600)
    result = judge("missing.rate", test=frame)
    assert columns_with(result, "warn") == {"empty"}
    assert {"lists", "sqft"} <= columns_with(result, "pass")


def test_a_small_segment_is_skipped_and_a_misspelt_column_is_an_error():
    result = judge("missing.rate", {"max": 0, "by": "town", "columns": "age"}, test=homes(60))
    assert "too few rows" in finding(result, segment={"town": "east"}).message
    assert "Did you mean 'sqft'" in judge("missing.rate", {"columns": "sqtf"}, test=homes()).message
