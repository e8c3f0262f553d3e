"""A candidate's test predictions in a Parquet file, by id, to be the baseline of later runs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fitgate.common.file_hashes import file_hash
from fitgate.common.kinds import label_of
from fitgate.errors import InputError
from fitgate.models.predictions import Predictions
from fitgate.tables import Table
from fitgate.verdict.records import Input

_MARK = b"fitgate.predictions"
_BY_CLASS = {"probabilities": "probability_", "scores": "score_"}


@dataclass(frozen=True)
class Errors:
    """The size of a model's errors over a table. It stands in for targets, which are not saved."""

    rows: int
    mean: float
    variance: float

    @classmethod
    def of(cls, errors: NDArray[np.float64]) -> Self | None:
        usable = errors.size and np.isfinite(errors).all()
        return cls(len(errors), float(errors.mean()), float(errors.var())) if usable else None


def row_errors(actual: NDArray[Any], said: Predictions) -> NDArray[np.float64]:
    """The absolute error of a value, or the probability that is not given to the true class."""
    if said.classes is None:
        return np.abs(actual - said.values)
    if said.probabilities is None:
        return (actual != said.values).astype(float)
    return 1 - said.probabilities[np.arange(len(actual)), actual]


def ids_of(table: Table, column: str) -> list[str]:
    values = table.fetch([column])[column]
    if unusable := int((values.isna() | values.duplicated(keep=False)).sum()):
        raise InputError(
            f"predictions are matched by `id`, but {table.name}.{column} is null or repeated in "
            f"{unusable:,} rows. Give each row its own id."
        )
    return [label_of(each) for each in values]


@dataclass(frozen=True)
class Saved:
    ids: list[str]
    predictions: Predictions
    errors: Errors | None = None

    def to_parquet(self, path: Path) -> None:
        import pyarrow.parquet as pq

        said, classes = self.predictions, self.predictions.classes
        labels = np.array([*(classes or ()), None], dtype=object)
        columns = {"id": self.ids, "prediction": labels[said.values] if classes else said.values}
        for part, prefix in _BY_CLASS.items():
            if (values := getattr(said, part)) is not None:
                columns |= {prefix + name: values[:, at] for at, name in enumerate(classes or ())}
        about = {"classes": classes, "errors": self.errors and vars(self.errors)}
        pq.write_table(pa.table(columns, metadata={_MARK: json.dumps(about)}), path)

    @classmethod
    def read(cls, path: Path) -> Self:
        import pyarrow.parquet as pq

        try:
            return cls._from_table(pq.ParquetFile(path).read())
        except (OSError, pa.ArrowException, KeyError, ValueError, TypeError) as error:
            cause = "it does not exist" if not path.exists() else f"it is another file ({error})"
            raise InputError(
                f"cannot read the baseline's predictions in {path}: {cause}. Write them with "
                "`fitgate run SUITE --predictions FILE` on the base branch."
            ) from None

    @classmethod
    def _from_table(cls, table: Any) -> Self:
        about = json.loads((table.schema.metadata or {}).get(_MARK, "{}"))
        ids, values = [label_of(each) for each in table["id"].to_pylist()], table["prediction"]
        if len(set(ids)) < len(ids):
            raise ValueError("its ids repeat")
        errors = Errors(**about["errors"]) if about.get("errors") else None
        if pa.types.is_floating(values.type):
            return cls(ids, Predictions(values.to_numpy().astype(float)), errors)
        classes = tuple(about.get("classes") or _classes_in(table))
        position = {name: at for at, name in enumerate(classes)}
        codes = np.array([position.get(each, -1) for each in values.to_pylist()], dtype=np.intp)
        by_class = {
            part: np.column_stack([table[prefix + name].to_numpy() for name in classes])
            for part, prefix in _BY_CLASS.items()
            if prefix + classes[0] in table.column_names
        }
        return cls(ids, Predictions(codes, classes, **by_class), errors)

    def positions(self, ids: list[str]) -> NDArray[np.intp]:
        """Where each id is here, or -1."""
        position = {each: at for at, each in enumerate(self.ids)}
        return np.array([position.get(each, -1) for each in ids], dtype=np.intp)

    def for_ids(self, ids: list[str]) -> Predictions:
        """Null for an id that is not here."""
        said = self.predictions
        null = Predictions(
            np.array([-1 if said.classes else np.nan]),
            said.classes,
            *[np.full((1, len(said.classes or ())), np.nan)] * 2,
        )
        return Predictions.join([said, null]).take(self.positions(ids))

    def record(self, source: str, path: Path) -> Input:
        about: dict[str, Any] = {"source": source, "sha256": file_hash(path), "rows": len(self.ids)}
        return Input(name="baseline", kind="model", format="predictions", **about)


def _classes_in(table: Any) -> list[str]:
    """For a file that another program has saved again, without fitgate's note of its classes."""
    for prefix in _BY_CLASS.values():
        if names := [n.removeprefix(prefix) for n in table.column_names if n.startswith(prefix)]:
            return names
    return sorted(table["prediction"].drop_null().unique().to_pylist())


def is_saved_by_fitgate(path: Path) -> bool:
    import pyarrow.parquet as pq

    try:
        return _MARK in (pq.read_schema(path).metadata or {})
    except (OSError, pa.ArrowException):
        return False
