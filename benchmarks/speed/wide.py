"""Made-up tables of few rows and many columns, and the suites that judge them."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

ROWS, TEST_ROWS = 2500, 500
PRESETS = ("audit", "regression", "classification", "avm")

_DATA = "data: {train: train.parquet, test: test.parquet}\n"
_PRICES = "columns: {target: price, prediction: estimate, ignore: [dear, chance]}\n"
_CLASSES = "columns: {target: dear, probability: chance, ignore: [price, estimate]}\n"
SUITES = {
    **{name: f"extends: {name}\n{_DATA}{_PRICES}" for name in PRESETS},
    "classification": f"extends: classification\n{_DATA}{_CLASSES}",
    "data.constant": f"{_DATA}{_PRICES}checks: [data.constant: {{table: '*'}}]\n",
    "missing.informative": f"{_DATA}{_PRICES}checks: [missing.informative: {{table: '*'}}]\n",
}


def _feature(rng: np.random.Generator, at: int, has_nulls: bool) -> pa.Array:
    """One in ten is a category; of the numbers, a third are counts."""
    if at % 10 == 9:
        values = rng.choice(list("abcdef"), ROWS)
    else:
        values = rng.poisson(3, ROWS).astype(float) if at % 3 == 2 else rng.normal(size=ROWS)
    return pa.array(values, mask=rng.random(ROWS) < 0.05 if has_nulls else None)


def write_wide(folder: Path, columns: int, nulls_every: int) -> None:
    rng = np.random.default_rng(0)
    features = {
        f"feature_{at:04}": _feature(rng, at, at > 1 and at % nulls_every == 0)
        for at in range(columns)
    }
    signal = 0.3 * features["feature_0000"].to_numpy() + 0.2 * features["feature_0001"].to_numpy()
    chance = 1 / (1 + np.exp(-5 * signal))
    outcomes = {
        "estimate": np.exp(12 + signal),
        "price": np.exp(12 + signal + rng.normal(0, 0.1, ROWS)).round(-2),
        "chance": chance,
        "dear": (rng.random(ROWS) < chance).astype(int),
    }
    table = pa.table(features | outcomes)
    folder.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table[:TEST_ROWS], folder / "test.parquet")
    parquet.write_table(table[TEST_ROWS:], folder / "train.parquet")
    for name, text in SUITES.items():
        (folder / f"{name}.yaml").write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("columns", type=int)
    parser.add_argument("nulls_every", type=int, help="one column in so many has nulls")
    options = parser.parse_args()
    write_wide(options.folder, options.columns, options.nulls_every)
