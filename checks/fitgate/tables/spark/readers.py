"""Opening a path, a catalog table or a DataFrame on Spark, under the suite's names and kinds."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, types

from fitgate.common.file_hashes import file_hash
from fitgate.errors import InputError
from fitgate.tables.base import Reading, Table
from fitgate.tables.files import Expected, ReadOptions, Source, Stored, open_source
from fitgate.tables.files.dates import is_day_or_month_first
from fitgate.tables.files.frames import is_unnamed_index
from fitgate.tables.files.options import renaming_notes, respelt
from fitgate.tables.files.parquet import has_parquet_mark
from fitgate.tables.files.source import SAMPLE_ROWS
from fitgate.tables.spark import delimited, limits, parquet, sql, text
from fitgate.tables.spark.session import failures, session
from fitgate.tables.spark.table import SparkTable
from fitgate.tables.spark.transfer import arrow_type, upload
from fitgate.tables.spec import TableSpec

_ALWAYS_HONOURED = {"format", "nulls", "trim", "decimal", "day_first", "keep_totals"}
_HONOURED_FOR_CSV = {"separator", "encoding"}
# Arrow has no type for these, and a label is all that can be made of them.
_AS_TEXT = (types.CharType, types.VarcharType, types.YearMonthIntervalType)


class OnSpark(Stored):
    def __init__(
        self, format: str, frame: DataFrame, like: Source | None = None, typed: bool = True
    ) -> None:
        """`like` is the same file as the local reader opened it."""
        self.format, self.typed = format, typed
        self.rows = like.rows if like else None
        self.digest: Callable[[], str | None] = like.sha256 if like else lambda: None
        self.written_zones = like.zones if like else {}
        self.hold(frame)

    def hold(self, frame: DataFrame) -> None:
        self.frame = frame
        self.schema = pa.schema({each.name: arrow_type(each.dataType) for each in frame.schema})

    def table(self, name: str, reading: Reading) -> Table:
        with failures(f"table '{name}'"):
            table = SparkTable(name, self.frame, reading, self, self.rows)
        table.notes = self.notes = list(self.notes)
        return table

    def heads(self, names: Sequence[str]) -> Sequence[pa.ChunkedArray]:
        frame = self.frame.toDF(*(f"c{at}" for at in range(len(self.schema))))
        slots = [f"c{self.schema.names.index(name)}" for name in names]
        with failures("a table's first rows"):
            return frame.select(*slots).limit(SAMPLE_ROWS).toArrow().columns if names else []

    def sha256(self) -> str | None:
        return self.digest()


def open_on_spark(spec: TableSpec, expected: Expected) -> Stored:
    origin = spec.origin
    with failures(spec.source):
        if isinstance(origin, Path) and _is_for_local_reader(origin, spec):
            return _sent_on(origin, spec, expected)
        if isinstance(origin, Path | str):
            return _open_path(origin, spec, expected)
        _refuse_options(spec)
        frame = session().read.table(spec.catalog) if spec.catalog else spec.path
        if frame.isStreaming:
            raise InputError("it is a stream, which has no last row. Give a table or a batch.")
        return _conformed(OnSpark("catalog" if spec.catalog else "frame", frame), spec, expected)


def _is_for_local_reader(path: Path, spec: TableSpec) -> bool:
    """Small text files and formats that Spark lacks. It also explains an absent or empty file."""
    if path.is_dir():
        return False
    if not (path.is_file() and path.stat().st_size):
        return True
    if spec.spark_format == "csv":
        return path.stat().st_size <= limits.SMALL_FILE_BYTES
    return spec.format not in (None, "parquet") or not has_parquet_mark(path)


def _sent_on(path: Path, spec: TableSpec, expected: Expected) -> Stored:
    read = open_source(path, spec, expected)
    frame = upload(session(), {name: read.column(name) for name in read.schema.names})
    stored = OnSpark(read.format, frame, read, read.typed)
    stored.markers, stored.unreadable, stored.notes = read.markers, read.unreadable, read.notes
    return stored


def _open_path(origin: Path | str, spec: TableSpec, expected: Expected) -> Stored:
    format = spec.spark_format
    if format == "csv":
        _refuse_options(spec, _HONOURED_FOR_CSV)
        stored = OnSpark(format, delimited.read(origin, spec, expected), typed=False)
        if isinstance(origin, Path) and origin.is_file():
            stored.digest = partial(file_hash, origin)
        return _conformed(stored, spec, expected)
    if format != "parquet":
        raise InputError(f"Spark reads only Parquet and CSV at an address, and this is {format}.")
    _refuse_options(spec)
    if isinstance(origin, str):
        frame, partitions = parquet.read_address(origin)
        return _conformed(OnSpark(format, frame), spec, expected, partitions)
    footers = open_source(origin, ReadOptions(format="parquet"), Expected())
    frame, partitions = parquet.read_path(origin, footers)
    return _conformed(OnSpark(format, frame, footers), spec, expected, partitions)


def _refuse_options(spec: TableSpec, honoured: Collection[str] = ()) -> None:
    for option in sorted(ReadOptions.model_fields.keys() - _ALWAYS_HONOURED - {*honoured}):
        if getattr(spec, option) is not None and (option, spec.footer_rows) != ("footer_rows", 0):
            raise InputError(
                f"Spark cannot apply `{option}` to this table. Remove the option, or convert the "
                "table to Parquet with the types that it should have."
            )


def _conformed(
    stored: OnSpark, spec: TableSpec, expected: Expected, partitions: Collection[str] = ()
) -> OnSpark:
    """The table under the suite's names, with its `nulls` applied and its text parsed."""
    fields = stored.frame.schema.fields
    kept = {f"c{at}": each for at, each in enumerate(fields) if not is_unnamed_index(each.name)}
    if not kept:
        raise InputError("it has no columns. Check the step that wrote it.")
    headers = [each.name for each in kept.values()]
    names = dict(zip(kept, respelt(headers, expected), strict=True))
    frame = stored.frame.toDF(*(f"c{at}" for at in range(len(fields))))
    values = {slot: _without_nulls(slot, each.dataType, spec) for slot, each in kept.items()}
    wanted = {
        slot: name
        for slot, name in names.items()
        if isinstance(kept[slot].dataType, types.StringType)
        and (not stored.typed or kept[slot].name in partitions or _is_parsed(name, expected))
    }
    for slot, name in names.items():
        undeclared_time = name == expected.time and name not in expected.declared
        if undeclared_time and isinstance(kept[slot].dataType, types.NumericType):
            _refuse_numbered_dates(frame.selectExpr(f"double({values[slot]})"), name)
    renamed = dict(zip(headers, names.values(), strict=True))
    stored.written_zones = {renamed[name]: zone for name, zone in stored.written_zones.items()}
    stored.notes = renaming_notes(headers, list(names.values()))
    values |= text.read(frame, wanted, spec, expected, stored) if wanted else {}
    frame = frame.selectExpr(*(f"{value} AS {slot}" for slot, value in values.items()))
    stored.hold(frame.toDF(*names.values()))
    return stored


def _refuse_numbered_dates(times: DataFrame, name: str) -> None:
    if is_day_or_month_first(times.distinct().limit(SAMPLE_ROWS).toArrow().column(0)):
        raise InputError(
            f"'{name}' seems to hold dates as numbers that start with the day or the month. Store "
            f"it as a date, or set `types: {{{name}: number}}` if its numbers are in order of time."
        )


def _is_parsed(name: str, expected: Expected) -> bool:
    declared = expected.declared.get(name)
    return declared in ("number", "date") or (name == expected.time and not declared)


def _without_nulls(slot: str, stored: types.DataType, spec: TableSpec) -> str:
    is_text = isinstance(stored, (types.StringType, *_AS_TEXT))
    # A cast also drops a collation, under which different labels could be equal.
    value = f"string({slot})" if is_text else slot
    words = [sql.literal(word) for word in spec.nulls or ()]
    if not (words and (is_text or isinstance(stored, types.NumericType))):
        return value
    listed = words if is_text else [f"try_cast({w} as {stored.simpleString()})" for w in words]
    return f"if({value} IN ({', '.join(listed)}), null, {value})"
