"""What a suite says of a file before it is read: its options, and its columns' names and kinds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fitgate.common.kinds import Kind
from fitgate.common.options import Count, Flag, Label, Names, Options
from fitgate.errors import InputError, suggest

Format = Literal["csv", "excel", "feather", "jsonl", "parquet"]
Mark = Literal[".", ","]

MAX_COLUMNS = 20_000

# Days since 1970 of serial number 0, and seconds in one unit.
NUMBERED_DATES = {"excel": (-25_569, 86_400.0), "unix": (0, 1.0), "unix_ms": (0, 0.001)}


def _separator(given: str) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError('should be one character, such as ";", or the word tab')
    return character


def _encoding(given: str) -> str:
    try:
        "a".encode(given)
    except (LookupError, ValueError):
        raise ValueError("should name an encoding, such as utf-8, cp1252 or shift_jis") from None
    return given


def _date_format(given: str) -> str:
    if given not in NUMBERED_DATES and not ("%Y" in given or "%y" in given):
        raise ValueError(
            'should be a pattern with a year, as "%d/%m/%Y", or excel, unix or unix_ms'
        )
    return given


RowNumber = Annotated[int, Field(strict=True, ge=1, le=100_000)]
DateFormat = Annotated[str, AfterValidator(_date_format)]


class ReadOptions(Options):
    format: Format | None = None
    """The file's format, where its extension does not tell."""
    nulls: Names | None = None
    """Values that mean "no value" in every column. With it, `NA` in text is null if listed."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between values. Comma, semicolon, tab and `|` are found unasked."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """A text file's encoding. UTF-8, UTF-16 and Windows-1252 are found unasked."""
    decimal: Mark | None = None
    """The decimal mark, which settles whether `1.234` is about one or about a thousand."""
    day_first: Flag | None = None
    """Whether `03/04/2024` is 3 April (true) or March 4 (false)."""
    date_format: DateFormat | dict[Label, DateFormat] | None = None
    """A `strptime` pattern, or `excel`, `unix` or `unix_ms`, for the table or by column."""
    column_names: Annotated[Names, Field(min_length=1)] | None = None
    """The names of the columns, in order, for a file that has no header."""
    header_row: RowNumber | None = None
    """The row that holds the column names, counting from 1."""
    first_row: RowNumber | None = None
    """The first row of data, where something such as a row of units follows the header."""
    footer_rows: Count | None = None
    """How many last rows to leave out as totals or notes. 0 says that the last row is data."""
    keep_totals: Flag | None = None
    """Whether rows that look like totals or averages are read as data, and not refused."""
    sheet: Label | None = None
    """The name of the workbook's sheet to read."""
    trim: Flag = True
    """Whether labels in CSV, Excel and JSON lose outer spaces and get one Unicode spelling."""


@dataclass(frozen=True)
class Expected:
    """What the suite, the model and the other tables know about a file before it is read."""

    names: frozenset[str] = frozenset()
    """A header that differs from one of these only in case or spacing takes that spelling."""
    declared: Mapping[str, Kind] = field(default_factory=dict)
    """The suite's `types`. Stored text is parsed to a declared number or date in any format."""
    likely: Mapping[str, Kind] = field(default_factory=dict)
    """Kinds that follow from roles and other tables. They guide only formats without types."""
    time: str | None = None
    """The time column: dates, or plain numbers such as years. Stored text is parsed."""
    underscored: frozenset[str] = frozenset()
    """Those `names` known only from LightGBM, which writes `_` for a space. Headers keep theirs."""
    keys: frozenset[str] = frozenset()
    """The keys of joins, which text formats do not read as fractions."""
    ids: frozenset[str] = frozenset()
    """Columns whose values seldom repeat, and so are not worth a dictionary."""
    na_is_null: bool = False
    """Another table has `NA` among its numbers, so R wrote these files and `NA` in text is null."""


def folded(name: str) -> str:
    """What is left of a name without its letter case and spacing."""
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def limit_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that the model and the suite use."
        )


def distinct(headers: Sequence[str]) -> Sequence[str]:
    limit_columns(len(headers))
    if repeated := [name for name, count in Counter(headers).items() if count > 1]:
        raise InputError(
            f"more than one column is called '{repeated[0]}', so the suite cannot tell them apart. "
            "Rename or remove one. If the file has no header, give the table its `column_names`."
        )
    return headers


def respelt(headers: Sequence[str], expected: Expected) -> list[str]:
    """The headers, each in its expected spelling where only one header and one name fit."""
    right = expected.names.intersection(distinct(headers)).union(
        name for name in headers if name.replace(" ", "_") in expected.underscored
    )
    absent = expected.names - right
    spelling = {folded(name): name for name in absent}
    wanted = Counter(map(folded, absent))
    offered = Counter(folded(name) for name in headers if name not in right)
    return [
        spelling[key] if name not in right and wanted[key] == offered[key] == 1 else name
        for name, key in zip(headers, map(folded, headers), strict=True)
    ]


def renaming_notes(headers: Sequence[str], names: Sequence[str]) -> list[str]:
    changed = [f"'{a}' as '{b}'" for a, b in zip(headers, names, strict=True) if a != b]
    more = f" and {len(changed) - 3} more" if len(changed) > 3 else ""
    return [f"Read the column {', '.join(changed[:3])}{more}."] if changed else []


def check_date_columns(options: ReadOptions, names: Sequence[str]) -> None:
    for name in options.date_format if isinstance(options.date_format, dict) else ():
        if name not in names:
            raise InputError(
                f"`date_format` names '{name}', which it lacks. {suggest(name, names)}"
            )
