"""Columns of text on Spark, read as the local reader would read them, or refused.

Spark sorts every cell into a few forms. The local reader sees the first rows and examples of each
form, and decides each column's kind. Spark then parses only forms that cannot be read two ways.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import DataFrame

from fitgate.errors import InputError
from fitgate.tables.files import Expected, ReadOptions, Stored, Unreadable
from fitgate.tables.files.inference import TextReader
from fitgate.tables.files.source import Column
from fitgate.tables.files.spellings import MISSING
from fitgate.tables.local.columns import stored_kind
from fitgate.tables.spark import sql
from fitgate.tables.spark.cells import aggregate, summarised

_HEAD_ROWS = 1000
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_FORMS = {
    "whole": r"[-+]?(0|[1-9]\d{0,17})",
    "padded": r"0\d+(\.\d+)?",
    "long": r"[-+]?\d+",
    "decimal": r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)",
    "flag": "true|false",
    "day": _DAY,
    "time": _DAY + _TIME,
    "zoned": _DAY + _TIME + r"(Z|[-+]\d\d:?\d\d)",
    "total": r"(grand )?totals?\W*",
    "garbled": r".*[\ufffd\x00].*",
    "decomposed": r".*[\u0300-\u036f\u1100-\u11ff\u3099\u309a].*",
}
_CASTS = {
    pa.bool_(): ("boolean", {"flag"}),
    pa.int64(): ("bigint", {"whole", "padded", "long"}),
    pa.float64(): ("double", {"whole", "padded", "long", "decimal"}),
    pa.date32(): ("date", {"day"}),
    pa.timestamp("us"): ("timestamp_ntz", {"day", "time"}),
    pa.timestamp("us", "UTC"): ("timestamp", {"zoned"}),
}
_SPACES = " \t\r\n\xa0\u202f"


@dataclass(frozen=True)
class _Form:
    """The cells of one column that are written one way."""

    name: str
    rows: int
    examples: tuple[str, str]


def read(
    frame: DataFrame,
    names: Mapping[str, str],
    options: ReadOptions,
    expected: Expected,
    stored: Stored,
) -> dict[str, str]:
    """The SQL for each of the frame's columns in `names`. What they show goes to `stored`."""
    words = {name: _word(slot, options) for slot, name in names.items()}
    forms = _survey(frame, words)
    decided = _decide(frame, words, forms, options, expected)
    values = {}
    for slot, name in names.items():
        column, word = decided[name], words[name]
        kind = column.unreadable.kind if column.unreadable else stored_kind(column.values.type)
        values[slot] = word if options.trim else f"if(isnull({word}), null, {slot})"
        if kind == "category":
            shown = Column(column.values, note=column.note)
        elif odd := _odd_forms(column, forms[name], options):
            shown = Column(column.values, unreadable=_unreadable(name, column, odd))
        else:
            values[slot] = _parsed(word, column.values.type)
            markers = {form.name: form.rows for form in forms[name] if form.name in MISSING}
            shown = Column(column.values, markers, offset=column.offset)
        stored.record({name: shown})
    if not stored.typed:
        _refuse_doubts(forms, stored, options, expected)
    return values


def _word(slot: str, options: ReadOptions) -> str:
    spaced = (
        f"replace(replace({slot}, {sql.literal(chr(0xA0))}, ' '), {sql.literal(chr(0x202F))}, ' ')"
    )
    word = f"btrim({spaced}, {sql.literal(_SPACES)})"
    nulls = ", ".join(map(sql.literal, ["", *(options.nulls or ())]))
    return f"if({word} IN ({nulls}), null, {word})"


def _survey(frame: DataFrame, words: Mapping[str, str]) -> dict[str, list[_Form]]:
    cases = [f"WHEN v IN ({', '.join(map(sql.literal, MISSING))}) THEN v"]
    for form, pattern in _FORMS.items():
        real = " AND isnotnull(try_cast(v as timestamp))" if pattern.startswith(_DAY) else ""
        cases.append(f"WHEN v RLIKE {sql.literal(f'(?is)^({pattern})$')}{real} THEN '{form}'")

    def count(cells: DataFrame) -> DataFrame:
        form = f"CASE {' '.join(cases)} ELSE 'words' END AS form"
        formed = cells.where("isnotnull(v)").selectExpr("*", form)
        return aggregate(formed, ["k", "form"], n="count(1)", low="min(v)", high="max(v)")

    counted = summarised(frame, list(words.values()), count)
    names = list(words)
    forms: dict[str, list[_Form]] = {name: [] for name in names}
    for at, form, rows, low, high in sorted(counted.collect()):
        forms[names[at]].append(_Form(form, rows, (low, high)))
    return forms


def _decide(
    frame: DataFrame,
    words: Mapping[str, str],
    forms: Mapping[str, list[_Form]],
    options: ReadOptions,
    expected: Expected,
) -> dict[str, Column]:
    head = frame.selectExpr(*(f"{word} AS w{at}" for at, word in enumerate(words.values())))
    cells = {}
    for name, first in zip(words, head.limit(_HEAD_ROWS).toArrow().columns, strict=True):
        examples = [word for form in forms[name] for word in form.examples]
        cells[name] = pa.chunked_array([[*first.to_pylist(), *examples]], pa.string())
    # Roles say nothing of a time column's kind: its text does.
    likely = {name: kind for name, kind in expected.likely.items() if name != expected.time}
    return TextReader(options, replace(expected, likely=likely), lambda _: "a row").read(cells)


def _odd_forms(column: Column, forms: list[_Form], options: ReadOptions) -> list[_Form]:
    """The forms that Spark cannot be trusted to read as the column's kind."""
    filled = [form for form in forms if form.name not in MISSING]
    if column.unreadable:
        dated = column.unreadable.kind == "date"
        plain = {"day", "time"} if dated else _CASTS[pa.float64()][1]
        return [form for form in filled if form.name not in plain] or filled
    plain = _CASTS.get(column.values.type, ("", set()))[1]
    if column.values.type == pa.int64() or options.decimal == ",":
        plain = plain - {"decimal"}  # such a point sets off thousands
    return [form for form in filled if form.name not in plain]


def _unreadable(name: str, column: Column, odd: list[_Form]) -> Unreadable:
    kind = column.unreadable.kind if column.unreadable else stored_kind(column.values.type)
    example = "2024-01-31" if kind == "date" else "1234.5"
    # There is no row number to give, and the value itself may be personal.
    shape = re.sub(r"\d", "9", re.sub(r"[^\W\d]", "x", odd[0].examples[0][:32]))
    message = (
        f"'{name}' has {sum(form.rows for form in odd):,} values, the first shaped like "
        f"{shape!r}, that Spark cannot read as a {kind}. "
        f"Write them like {example}, list any that mean no value in `nulls`, or set "
        f"`types: {{{name}: category}}`."
    )
    words = {form.examples[0]: form.rows for form in odd if len(set(form.examples)) == 1}
    return Unreadable(kind or "number", message, words)


def _parsed(word: str, stored: pa.DataType) -> str:
    return f"try_cast({word} as {_CASTS[stored][0]})" if stored in _CASTS else "null"


def _refuse_doubts(
    forms: Mapping[str, list[_Form]], found: Stored, options: ReadOptions, expected: Expected
) -> None:
    """What the local reader settles by looking at the whole file."""
    among_numbers = expected.na_is_null or any("NA" in each for each in found.markers.values())
    from_r = options.nulls is None and among_numbers
    for name, each in forms.items():
        rows = {form.name: form.rows for form in each}
        if "garbled" in rows:
            raise InputError(
                f"'{name}' is not UTF-8, which Spark needs. Save it so, or as Parquet."
            )
        if "decomposed" in rows and options.trim:
            raise InputError(
                f"'{name}' has accents stored apart from their letters, which Spark cannot join. "
                "Give the table `trim: false` to keep labels as they are written."
            )
        if rows.get("total") == 1 and options.footer_rows is None and not options.keep_totals:
            raise InputError(
                f"one value of '{name}' looks like the label of a totals row. Remove that row, or "
                "give the table `footer_rows: 0` to keep it."
            )
        if from_r and "NA" in rows and name not in {*found.markers, *found.unreadable}:
            raise InputError(
                f"NA in '{name}' may be a level or, as among the numbers, no value. Give the "
                "table `nulls: [NA]` to make it null, or `nulls: []` to keep it."
            )
