"""Under a preset, a change in the world warns and a break in the data blocks."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression

import fitgate
from support import finding, homes, judge


def under_preset(key, checks=(), **data):
    data = fitgate.Data(**data, target="price", id="pin")
    report = fitgate.run(data, extends="regression", checks=list(checks), only=key)
    return next(each for each in report.results if each.name == key)


def rows(seed, start):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"pin": range(start, start + 500), "size": rng.normal(100, 10, 500)})
    return frame.assign(day=frame.pin, price=frame["size"] + rng.normal(0, 3, 500))


def later(change, split="time"):
    train = rows(0, 0)
    model = LinearRegression().fit(train[["size"]], train.price)
    test = change(rows(1, 500))
    return {"train": train, "test": test, "model": model, "time": "day", "split": split}


def grown(test):
    return test.assign(size=test["size"] + 25, price=test.price + 25)


@pytest.mark.parametrize("key", ["drift.features", "drift.target"])
def test_a_move_that_the_model_follows_warns_unless_listed_or_split_at_random(key):
    assert under_preset(key, **later(grown)).status == "warn"
    assert under_preset(key, [key], **later(grown)).status == "fail"
    assert under_preset(key, **later(grown, "random")).status == "fail"


@pytest.mark.parametrize(("key", "column"), [("drift.features", "size"), ("drift.target", "price")])
def test_a_move_that_costs_fails(key, column):
    data = later(lambda test: test.assign(**{column: test[column] + 25}))
    found = finding(under_preset(key, **data), column=column)
    # The MAE goes from that of a normal error, 3 * 0.8, to 25.
    assert (found.status, found.evidence["error_rise"]) == ("fail", pytest.approx(9.4, rel=0.35))


@pytest.mark.parametrize(
    ("spread", "gradual", "status"), [(1, True, "fail"), (20, True, "warn"), (20, False, "fail")]
)
def test_a_trend_that_costs_blocks_once_it_halves_the_models_lead(spread, gradual, status):
    # Test's prices are 20 above train's. The model misses that, but knows what luxury adds.
    frame = pd.concat([rows(seed, 500 * seed) for seed in range(4)], ignore_index=True)
    rise = frame.day / 50 if gradual else 20 * (frame.day >= 1500)
    luxury = np.where(frame.pin % 5 == 0, spread * 20, 0)
    frame = frame.assign(luxury=luxury, price=frame.price + rise + luxury)
    train, test = frame[:1500], frame[1500:]
    model = LinearRegression().fit(train[["size", "luxury"]], train.price)
    data = {"train": train, "test": test, "model": model, "time": "day", "split": "time"}
    found = finding(under_preset("drift.target", **data), column="price")
    assert (found.status, "raises the error on test" in found.cost) == (status, True)


def test_a_new_unit_fails_even_with_no_model_to_suffer_from_it():
    data = later(lambda test: test.assign(size=test["size"] * 0.45)) | {"model": None}
    assert under_preset("drift.features", **data).status == "fail"


def test_a_number_that_the_model_takes_as_a_level_can_be_restored():
    train, test = rows(0, 0).assign(ward=[1, 2] * 250), rows(1, 500).assign(ward=[2, 3] * 250)
    test.loc[:200, "ward"] = 3
    features = train[["size", "ward"]].astype({"ward": "category"})
    model = LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1).fit(features, train.price)
    data = {"train": train, "test": test, "model": model, "time": "day", "split": "time"}
    assert finding(under_preset("drift.features", **data), column="ward").status == "warn"


def blanked(frame, share, columns=("lot",)):
    hit = pd.Series(np.arange(len(frame)) < share * len(frame), frame.index)
    return frame.assign(**{column: frame[column].mask(hit) for column in columns})


@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("table", ["test", "population"])
def test_a_few_new_nulls_or_a_renamed_level_block(table, split):
    tables = {"train": homes(1500), "test": homes(500, 1), "population": homes(500, 2)}
    broken = blanked(tables[table], 0.03)
    broken.loc[broken.index[broken.town == "north"][:15], "town"] = "NORTH"
    data = tables | {table: broken, "split": split, "time": "sold_on"}
    assert under_preset("missing.shift", **data).status == "fail"
    assert under_preset("drift.categories", **data).status == "fail"


def test_new_nulls_too_few_to_prove_still_warn_and_one_does_not():
    for share, status in ((0.025, "warn"), (0.005, "pass")):
        result = judge("missing.shift", train=homes(420), test=blanked(homes(140, 1), share))
        assert result.status == status


@pytest.mark.parametrize("linked", [True, False])
def test_nulls_that_follow_from_who_sells_only_warn(linked):
    roll = homes(3000)
    roll["lot"] = roll.lot.mask(roll.age < 10)
    sales = roll[(roll.age < 10) | (roll.index % 4 == 0)]
    population = roll if linked else roll.assign(pin="x" + roll.pin)
    data = {"train": sales[::2], "test": sales[1::2], "population": population}
    assert under_preset("missing.shift", **data).status == "warn"
    assert under_preset("missing.shift", ["missing.shift"], **data).status == "fail"
    data["population"] = blanked(population, 0.5)
    assert under_preset("missing.shift", **data).status == "fail"


def test_columns_that_a_broken_join_empties_together_do_not_excuse_each_other():
    train, population = (blanked(homes(1500), share, ("lot", "sqft")) for share in (0.1, 0.4))
    assert under_preset("missing.shift", train=train, population=population).status == "fail"


@pytest.mark.parametrize(
    ("share", "status"), [(0.2, "warn"), (0.49, "warn"), (0, "fail"), (0.7, "fail")]
)
def test_later_rows_may_be_more_complete_but_nulls_may_not_vanish_or_jump(share, status):
    data = {"train": blanked(homes(3000), 0.4), "test": blanked(homes(1000, 1), share)}
    assert under_preset("missing.shift", **data, split="time", time="sold_on").status == status


@pytest.mark.parametrize("key", ["drift.features", "drift.target"])
def test_a_season_that_the_model_follows_is_no_new_unit(key):
    def winter(test):
        return test.assign(size=test["size"] / 3, price=test.price - test["size"] * 2 / 3)

    assert under_preset(key, **later(winter)).status == "warn"


def test_a_feature_that_broke_partway_through_test_fails_and_is_dated():
    def reversed_late(test):
        return test.assign(size=test["size"].where(test.day < 800, 200 - test["size"]))

    assert under_preset("model.beats_naive", **later(lambda test: test)).status == "pass"
    result = under_preset("model.beats_naive", **later(reversed_late))
    failed = [
        each.segment["day"] for each in result.findings if each.status == "fail" and each.segment
    ]
    assert int(failed[0].split()[0]) == pytest.approx(800, abs=1)


def test_a_target_that_moved_is_not_blamed_on_overfitting():
    data = fitgate.Data(**later(lambda t: t.assign(price=t.price + 11)), target="price", id="pin")
    (cause,) = fitgate.run(data, extends="regression", only="model.overfit").causes
    assert (cause.kind, "too high or too low" in cause.title) == ("drift", True)


@pytest.mark.parametrize("column", ["size", "price"])
def test_a_unit_that_changes_partway_through_test_fails(column):
    def late(test):
        return test.assign(**{column: test[column].where(test.day < 950, test[column] * 0.3)})

    found = finding(under_preset("schema.range", **later(late)), statistic="rescaled")
    assert (found.status, found.column, found.n) == ("fail", column, 50)
    assert found.value == pytest.approx(0.3, rel=0.05)


def test_one_tiny_value_in_train_hides_no_new_unit_and_scattered_rows_are_none():
    data = later(lambda test: test.assign(price=test.price.where(test.day < 900, test.price / 1e3)))
    data["train"].loc[0, "price"] = 0.001
    assert finding(under_preset("schema.range", **data), statistic="rescaled").status == "fail"
    data = later(
        lambda test: test.assign(price=test.price.where(test.day % 10 > 0, test.price * 4))
    )
    assert under_preset("schema.range", **data).status == "pass"
