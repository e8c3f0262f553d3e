"""The comparing checks together, as the presets have them: quiet on sound data, loud on faults."""

import numpy as np
import pandas as pd
import pytest

import fitgate
from support import columns_with, homes, shared

ROLES = {"target": "price", "id": "pin", "time": "sold_on", "prediction": "estimate"}
CHECKS = ["drift.*", "missing.shift", "schema.range"]


def county(rows, seed=0):
    frame, rng = homes(rows, seed), np.random.default_rng(seed + 1000)
    blocks = 1 / np.arange(1, 301)
    return frame.assign(
        lot=rng.lognormal(9, 1, rows),
        block=rng.choice(300, rows, p=blocks / blocks.sum()).astype(str),
        baths=rng.poisson(1.5, rows),
        pool=np.where(rng.random(rows) < 0.97, 0, rng.uniform(200, 900, rows)),
        frontage=np.where(rng.random(rows) < 0.2, np.nan, rng.normal(70, 10, rows)),
        sale_year=frame.sold_on.dt.year,
        sale_month=frame.sold_on.dt.strftime("%b"),
        days=(frame.sold_on - pd.Timestamp("1997-01-01")).dt.days,
        estimate=frame.price * rng.lognormal(0, 0.1, rows),
    )


def tables(rows, split="random", seed=0):
    sales = county(rows, seed)
    sales = sales.sort_values("sold_on") if split == "time" else sales
    cut = rows * 7 // 10
    valued = county(rows, seed + 1).drop(columns=["price", "sold_on"])
    valued = valued.assign(sale_year=2025, sale_month="Jan", days=10227)
    return {"train": sales[:cut].copy(), "test": sales[cut:].copy(), "population": valued}


def gate(data, split="random", only=CHECKS, **roles):
    data = fitgate.Data(**data, split=split, **(roles or ROLES))
    report = fitgate.run(data, extends="regression", only=only)
    assert not report.problems
    return {result.name: result for result in report.results}


def outcomes(results, *statuses):
    return {
        (name, each.table, each.column)
        for name, result in results.items()
        for each in result.findings
        if each.status in statuses
    } | {
        (name, r.message) for name, r in results.items() if r.status in statuses and not r.findings
    }


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize(("rows", "seeds"), [(100, 10), (1000, 5), (100_000, 1)])
def test_sound_splits_are_quiet(rows, seeds, split):
    warned = []
    for seed in range(seeds):
        results = gate(tables(rows, split, 2 * seed), split)
        assert not outcomes(results, "fail", "error")
        assert results["drift.features"].counts["pass"] >= 6
        warned += outcomes(results, "warn")
    # Each check may fire once in a thousand. One 100-row draw has 35 of a year's 41 rows in a
    # town that holds half of all rows.
    assert warned == ([("drift.features[year]", "sample", "town")] if rows == 100 else [])


def some(frame, share):
    return np.arange(len(frame)) % 100 * 37 % 100 < 100 * share


FAULTS = {
    "nulls": ("missing.shift", "sqft", lambda t: t.sqft.mask(some(t, 0.5))),
    "nulls filled": ("missing.shift", "frontage", lambda t: t.frontage.fillna(70)),
    "-999": ("schema.range", "lot", lambda t: t.lot.mask(some(t, 0.5), -999)),
    "-999 beside zeros": ("schema.range", "pool", lambda t: t.pool.mask(some(t, 0.5), -999)),
    "square metres": ("schema.range", "sqft", lambda t: t.sqft * 0.0929),
    "months for years": ("schema.range", "age", lambda t: t.age * 12),
    "renamed": ("drift.categories", "town", lambda t: t.town.replace("north", "upper")),
    "respelt in part": (
        "drift.categories",
        "town",
        lambda t: t.town.mask(some(t, 0.4), t.town.str.upper()),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("table", ["test", "population"])
@pytest.mark.parametrize("split", ["random", "time"])
def test_a_fault_fails_the_right_check_and_column(fault, table, split):
    check, column, spoil = FAULTS[fault]
    data = tables(1000, split)
    data[table][column] = spoil(data[table])
    failed = outcomes(
        gate(data, split, ["drift.categories", "drift.features", *CHECKS[1:]]), "fail"
    )
    assert (check, table, column) in failed
    assert {each[1:] for each in failed} == {(table, column)}


@pytest.mark.parametrize("rows", [100, 1000, 100_000])
def test_every_check_fires_at_every_size(rows):
    data = tables(rows)
    test = data["test"]
    test[["sqft", "price", "estimate"]] *= 5
    test["town"] = test.town.str.upper()
    test["age"] = test.age.mask(some(test, 0.6))
    results = gate(data)
    assert columns_with(results["drift.features"], "fail") == {"sqft", "town"}
    assert columns_with(results["drift.target"], "fail") == {"price"}
    assert columns_with(results["drift.predictions"], "warn") == {"estimate"}
    assert columns_with(results["drift.categories"], "fail") == {"town"}
    assert columns_with(results["missing.shift"], "fail") == {"age"}
    assert columns_with(results["schema.range"], "fail") == {"sqft"}
    (told,) = results["drift.multivariate"].findings
    assert told.status == "fail"
    assert next(iter(told.evidence["features"])) in ("sqft", "town")


def test_honest_change_over_time_warns_and_does_not_block():
    data = tables(5000, "time")
    train, test, population = data.values()
    test["sqft"] *= 1.2
    test["price"] *= 1.3
    test["town"] = test.town.mask(some(test, 0.15), "new estate")
    population["town"] = population.town.mask(some(population, 0.05), "new estate")
    train.iloc[-500:, train.columns.get_loc("frontage")] = 70
    test["frontage"] = test.frontage.fillna(70)
    results = gate(data, "time")
    assert not outcomes(results, "fail", "error")
    assert outcomes(results, "warn") >= {
        ("drift.features", "test", "sqft"),
        ("drift.target", "test", "price"),
        ("drift.categories", "test", "town"),
        ("missing.shift", "test", "frontage"),
    }


def test_a_level_that_died_out_is_not_taken_for_a_renamed_one():
    data = tables(5000, "time")
    train, test = data["train"], data["test"]
    train.loc[train.index[:500], "town"] = "sold out"
    test["town"] = test.town.mask(some(test, 0.15), "new estate")
    assert gate(data, "time", "drift.categories")["drift.categories"].status == "warn"


def test_a_group_split_is_not_blocked_by_what_its_groups_share():
    frame, rng = county(4000), np.random.default_rng(0)
    estate = rng.integers(0, 40, 4000)
    frame = frame.assign(
        estate=estate, height=rng.normal(size=40)[estate], builder=(estate // 2).astype(str)
    )
    data = {"train": frame[estate < 30], "test": frame[estate >= 30]}
    assert not outcomes(gate(data, "group", **ROLES, entity="estate"), "fail", "error")


ODD = {
    "null": lambda rows, seed: [None] * rows,
    "constant": lambda rows, seed: [7.0] * rows,
    "infinite": lambda rows, seed: np.resize([1, 2, np.inf, -np.inf], rows),
    "all_infinite": lambda rows, seed: [np.inf] * rows,
    "unique": lambda rows, seed: [f"{seed}-{at}" for at in range(rows)],
    "lists": lambda rows, seed: [[at] for at in range(rows)],
}


def test_odd_columns_get_their_own_findings_and_stop_no_other():
    data = tables(1000)
    for seed, frame in enumerate(data.values()):
        for name, make in ODD.items():
            frame[name] = make(len(frame), seed)
    data["test"]["sqft"] *= 10
    results = gate(data)
    assert not outcomes(results, "error")
    assert {each[2] for each in outcomes(results, "fail")} == {"sqft", None}
    drift = {each.column: (each.status, each.value) for each in results["drift.features"].findings}
    assert drift["constant"] == drift["infinite"] == drift["all_infinite"] == ("pass", 0)
    assert drift["null"] == drift["unique"] == drift["lists"] == ("skip", None)
    assert columns_with(results["missing.shift"], "pass") >= set(ODD)
    assert columns_with(results["schema.range"], "skip") >= {"null", "lists", "all_infinite"}
    assert "unique" in columns_with(results["drift.categories"], "skip")


def test_findings_owe_nothing_to_order_or_storage():
    data = tables(1000, "time")
    data["test"]["town"] = data["test"].town.replace("east", "orient")
    storage = {"town": "category", "age": "Int64", "baths": float, "block": "string[pyarrow]"}
    mixed = {
        name: frame.sample(frac=1, random_state=1).iloc[:, ::-1].astype(storage)
        for name, frame in data.items()
    }
    plain, other = gate(data, "time"), gate(mixed, "time")
    for name, result in plain.items():
        assert [f.message for f in result.findings] == [f.message for f in other[name].findings]


def test_albemarle_split_by_time_is_not_blocked():
    sales = pd.read_csv(shared("albemarle/sales.csv"), parse_dates=["sale_date"], dtype={0: str})
    sales = sales.sort_values("sale_date")
    cut = len(sales) * 4 // 5
    roles = {"target": "sale_price", "entity": "parcel_id", "time": "sale_date"}
    results = gate({"train": sales[:cut], "test": sales[cut:]}, "time", **roles)
    assert not outcomes(results, "fail", "error")
    (built,) = (f for f in results["drift.features"].findings if f.column == "year_built")
    assert (built.status, built.value) == ("warn", pytest.approx(0.24, abs=0.01))


@pytest.mark.parametrize("split", ["random", "time"])
def test_zeros_do_not_hide_a_change_of_unit(split):
    data = tables(5000, split)
    data["test"]["pool"] *= 0.0929
    assert outcomes(gate(data, split), "fail") >= {("drift.features", "test", "pool")}


@pytest.mark.parametrize("key", ["drift.features", "drift.categories", *CHECKS[1:]])
def test_a_percentage_is_refused_where_a_share_is_meant(key):
    report = fitgate.run(fitgate.Data(**tables(100)), checks=[{key: {"max": 5}}])
    assert report.verdict == "error"
    assert not report.results
