import pytest

from support import finding, judge, shared

PUBLISHED = {
    "year_built": 0.4406,
    "full_baths": 0.1932,
    "fireplaces": -0.1769,
    "lot_acres": -0.1393,
    "bedrooms": 0.0981,
    "fin_sqft": 0.0858,
}


def albemarle(key, options=None, table="test", **roles):
    tables = {
        table: shared("albemarle/sales.csv"),
        "population": shared("albemarle/population.parquet"),
    }
    known = {"entity": "parcel_id", "target": "sale_price", "time": "sale_date"}
    return judge(key, options, **tables, **known, **roles)


@pytest.mark.parametrize("table", ["test", "train"])
def test_smds_are_the_published_ones(table):
    result = albemarle("balance.smd", table=table)
    assert {name: round(finding(result, column=name).value, 4) for name in PUBLISHED} == PUBLISHED
    assert finding(result, column="year_built").status == "fail"
    assert finding(result, column="fin_sqft").status == "pass"
    assert "3,451 sold rows" in result.notes[0]


def test_weighting_brings_year_built_under_the_limit():
    result = albemarle("balance.smd", {"weights": "ipw"})
    year = finding(result, column="year_built")
    assert abs(year.value) < 0.1
    assert round(year.evidence["before"], 4) == 0.4406
    assert "effective sample size" in result.notes[1]


def test_the_classifier_names_year_built():
    found = finding(albemarle("balance.classifier"), column=None)
    assert found.status == "fail"
    assert next(iter(found.evidence["features"])) == "year_built"


def test_the_logit_survives_nested_districts_and_levels_that_never_sold():
    result = albemarle("balance.logit")
    assert result.status == "warn"
    assert finding(result, column="year_built").status == "warn"
    assert finding(result, column="cooling", level="D1").evidence["separates"]
    assert not finding(result, column="fin_sqft").evidence["separates"]
