"""The same work in other tools, each run as a whole process in its own environment.

python peers.py NAME FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

REQUIREMENTS = {
    "evidently": ["evidently==0.7.23", "pandas<3", "pyarrow"],
    "deepchecks": [
        "deepchecks==0.19.1",
        "numpy<2",
        "pandas<2.2",
        "scikit-learn<1.6",
        "setuptools<80",
        "pyarrow<21",
    ],
    "assesspy": ["assesspy==2.0.2", "pyarrow"],
}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "True",
    "DISABLE_LATEST_VERSION_CHECK": "True",
}


def _tables(folder: Path) -> tuple[Any, Any, list[str], list[str]]:
    import pandas as pd
    from pyarrow import parquet

    names = parquet.read_schema(folder / "train.parquet").names
    numbers = [name for name in names if name.startswith("number_")]
    labels = [name for name in names if name.startswith(("category_", "township"))]
    train, population = (
        pd.read_parquet(folder / f"{name}.parquet", columns=numbers + labels)
        for name in ("train", "population")
    )
    return train, population, numbers, labels


def scipy_loop(folder: Path) -> None:
    import pandas as pd
    from scipy import stats

    train, population, numbers, labels = _tables(folder)
    for name in numbers:
        print(name, stats.ks_2samp(train[name].dropna(), population[name].dropna()).statistic)
    for name in labels:
        counts = pd.concat([train[name].value_counts(), population[name].value_counts()], axis=1)
        print(name, stats.chi2_contingency(counts.fillna(0)).pvalue)


def evidently(folder: Path) -> None:
    from evidently import DataDefinition, Dataset, Report
    from evidently.presets import DataDriftPreset

    train, population, numbers, labels = _tables(folder)
    definition = DataDefinition(numerical_columns=numbers, categorical_columns=labels)
    reference, current = (Dataset.from_pandas(each, definition) for each in (train, population))
    report = Report([DataDriftPreset(num_method="ks", cat_method="jensenshannon")])
    print(len(report.run(current, reference).dict()["metrics"]))


def deepchecks(folder: Path) -> None:
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import FeatureDrift

    train, population, _, labels = _tables(folder)
    check = FeatureDrift(numerical_drift_method="KS", n_samples=len(population))
    datasets = (Dataset(each, cat_features=labels) for each in (train, population))
    print(len(check.run(*datasets, with_display=False).value))


def assesspy(folder: Path) -> None:
    import assesspy as peer
    import pandas as pd

    sales = pd.read_parquet(folder / "test.parquet", columns=["township", "estimate", "price"])
    for _, group in [("county", sales), *sales.groupby("township", observed=True)]:
        ratio = group["estimate"] / group["price"]
        kept = group[ratio.between(*ratio.quantile([0.05, 0.95]))].reset_index()
        pair = kept["estimate"], kept["price"]
        print(peer.cod(*pair), peer.prd(*pair), peer.prb(*pair), peer.mki(*pair))
        print(peer.cod_ci(*pair, nboot=1000), peer.prd_ci(*pair, nboot=1000), peer.prb_ci(*pair))


def predict_once(folder: Path) -> None:
    """Prints the seconds that predicting the sales takes, then the population, without loading."""
    import time

    import pandas as pd
    import skops.io

    path = folder / "model.skops"
    model = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    for names in (["train", "test"], ["population"]):
        paths = [folder / f"{name}.parquet" for name in names]
        frames = [pd.read_parquet(each, columns=list(model.feature_names_in_)) for each in paths]
        start = time.perf_counter()
        for frame in frames:
            model.predict(frame)
        print(time.perf_counter() - start)


def imports(_: Path) -> None:
    """The libraries that the twelve-check suite uses."""
    import great_expectations  # noqa: F401
    import lightgbm  # noqa: F401
    import pandera.pandas  # noqa: F401
    import pyarrow.parquet  # noqa: F401
    import skops.io  # noqa: F401


def compile_all(_: Path) -> None:
    """Leaves bytecode for what the timed runs import."""
    import compileall
    from importlib import import_module
    from importlib.util import find_spec

    import fitgate

    compileall.compile_dir(Path(fitgate.__file__).parent, quiet=1)
    own = ("fitgate.cli", "fitgate.runner", "fitgate.reports.terminal")
    for name in (*own, "pandas", "scipy.stats", "lightgbm", "skops.io", "sqlalchemy", "psycopg"):
        if find_spec(name):
            import_module(name)


WORK: dict[str, Callable[[Path], None]] = {
    each.__name__: each
    for each in (scipy_loop, evidently, deepchecks, assesspy, predict_once, imports, compile_all)
}

if __name__ == "__main__":
    WORK[sys.argv[1]](Path(sys.argv[2]))
