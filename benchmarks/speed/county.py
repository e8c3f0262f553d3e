"""A made-up county with Cook County's volumes, and the suites that judge it."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

PARCELS, SALES, TEST_SALES, TOWNSHIPS = 1_100_000, 400_000, 40_000, 38
LEVELS = [850, 480, 260, 120, 60, 40, 25, 16, 12, 9, 7, 6, 5, 5, 4, 4, 3, 3, 3, 2, 2, 2]
NUMBERS = [f"number_{at:02}" for at in range(72)]
CATEGORIES = ["township", *(f"category_{at:02}" for at in range(len(LEVELS)))]
FEATURES = [*NUMBERS, *CATEGORIES]

_ROLES = """
data: {train: train.parquet, test: test.parquet, population: population.parquet}
columns:
  target: price
  id: deed
  entity: pin
  time: sale_date
  segments: [township]
  prior: prior_value
"""
_STORED = _ROLES + "  prediction: estimate\n"
SUITES = {
    "drift": """
data: {train: train.parquet, population: population.parquet}
columns: {features: ["number_*", "category_*", township]}
checks: [drift.features: {reference: train, current: population}]
""",
    "ratio": """
data: {test: test.parquet}
columns: {target: price, prediction: estimate, segments: [township]}
checks: [ratio.study]
""",
    "stored": f"extends: avm{_STORED}",
    "model": f"extends: avm{_ROLES}model: {{path: model.skops, inverse: exp}}\n",
}


def _number(rng: np.random.Generator, at: int, rows: int) -> NDArray[np.float64]:
    """Half are continuous, with nearly every value distinct; the rest are rounded or counts."""
    values = [
        lambda: rng.normal(size=rows),
        lambda: rng.lognormal(7.3, 0.4, rows).round(),
        lambda: rng.gamma(2, 500, rows),
        lambda: rng.poisson(3, rows).astype(float),
    ][at % 4]()
    if at >= 8 and at % 3 == 0:
        values[rng.random(rows) < 0.05] = np.nan
    return values


def _category(rng: np.random.Generator, levels: int, rows: int) -> pa.DictionaryArray:
    shares = 1 / (np.arange(levels) + 10)
    codes = rng.choice(levels, rows, p=shares / shares.sum()).astype(np.int32)
    return pa.DictionaryArray.from_arrays(codes, [f"L{at:03}" for at in range(levels)])


def _block(number: int, parcels: int) -> dict[str, pa.Table]:
    rng = np.random.default_rng(number)
    values = {name: _number(rng, at, parcels) for at, name in enumerate(NUMBERS)}
    labels = {
        name: _category(rng, n, parcels)
        for name, n in zip(CATEGORIES, [TOWNSHIPS, *LEVELS], strict=True)
    }
    size, rooms = np.log(values["number_01"]), values["number_03"]
    worth = np.exp(
        6
        + 0.8 * size
        + 0.3 * values["number_00"]
        + 0.03 * rooms
        + 0.01 * labels["township"].indices.to_numpy()
    )
    serial = number * parcels + np.arange(parcels)
    population = pa.table(
        {
            "pin": np.char.zfill(serial.astype(str), 14),
            **{name: pa.array(column, from_pandas=True) for name, column in values.items()},
            **labels,
            "estimate": worth * rng.lognormal(0, 0.03, parcels),
            "prior_value": worth * rng.lognormal(-0.1, 0.05, parcels),
        }
    )
    sold = rng.choice(parcels, parcels * SALES // PARCELS, replace=False)
    sales = population.take(sold)
    sales = sales.append_column("deed", pa.array(np.char.add("D", serial[sold].astype(str))))
    days = rng.integers(0, 8 * 365, len(sold)) + np.datetime64("2017-01-01")
    sales = sales.append_column("sale_date", pa.array(days))
    sales = sales.append_column(
        "price", pa.array((worth[sold] * rng.lognormal(0, 0.1, len(sold))).round(-2))
    )
    held_out = parcels * TEST_SALES // PARCELS
    return {"population": population, "test": sales[:held_out], "train": sales[held_out:]}


def write_county(folder: Path, scale: float = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    blocks = max(1, round(4 * scale))
    writers: dict[str, parquet.ParquetWriter] = {}
    for number in range(blocks):
        for name, table in _block(number, round(PARCELS * scale / blocks)).items():
            if name not in writers:
                writers[name] = parquet.ParquetWriter(folder / f"{name}.parquet", table.schema)
            writers[name].write_table(table)
    for writer in writers.values():
        writer.close()
    for name, text in SUITES.items():
        (folder / f"{name}.yaml").write_text(text.lstrip())


def write_model(folder: Path) -> None:
    import pandas as pd
    import skops.io
    from lightgbm import LGBMRegressor
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder, StandardScaler

    train = pd.read_parquet(folder / "train.parquet")
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), CATEGORIES),
    )
    model = make_pipeline(prepare, LGBMRegressor(n_estimators=500, verbose=-1))
    skops.io.dump(model.fit(train[FEATURES], np.log(train["price"])), folder / "model.skops")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="times the rows")
    parser.add_argument("--model", action="store_true", help="also train a 500-tree pipeline")
    options = parser.parse_args()
    write_county(options.folder, options.scale)
    if options.model:
        write_model(options.folder)
