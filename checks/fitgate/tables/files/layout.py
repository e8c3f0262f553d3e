"""Where the table lies in a sheet or text file: its header, and the cells under it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fitgate.common.file_hashes import file_hash
from fitgate.errors import InputError
from fitgate.tables.files.inference import TextReader, text_with_na, without_words
from fitgate.tables.files.numbers import looks_numeric
from fitgate.tables.files.options import (
    Expected,
    ReadOptions,
    check_date_columns,
    folded,
    renaming_notes,
    respelt,
)
from fitgate.tables.files.source import Column, Loaded, is_text
from fitgate.tables.files.stray_rows import refuse_stray_rows
from fitgate.verdict.phrasing import plural

HEAD_ROWS = 100

_YEAR = re.compile(r"(19|20)\d\d")

Head = Sequence[Sequence[str]]


def known_names(head: Head, expected: Expected) -> list[int]:
    """For each row, how many of the suite's column names it holds."""
    names = set(map(folded, expected.names))
    return [len(names.intersection(map(folded, row))) if names else 0 for row in head]


def find_header(head: Head, options: ReadOptions, expected: Expected) -> int:
    """The position of the row of column names among a file's first rows, or -1 for none."""
    if options.column_names and not options.header_row:
        return -1
    filled = [[cell.strip() for cell in row if cell.strip()] for row in head]
    if options.header_row:
        if not any(filled[options.header_row - 1 : options.header_row]):
            raise InputError(f"`header_row` is {options.header_row}, an empty row. Correct it.")
        return options.header_row - 1
    if not any(filled):
        raise InputError("it starts with no column names. Give the table its `header_row`.")
    known = known_names(head, expected)
    if max(known) > 1:
        return known.index(max(known))
    widest = max(map(len, filled))
    wide = [at for at, row in enumerate(filled) if 2 * len(row) >= widest + (widest > 1)]
    data = next((at for at in wide if looks_numeric(filled[at]).any()), len(head))
    if named := [at for at in wide if known[at] and at <= data]:
        return named[0]
    if not (above := [at for at in wide if at < data]):
        return _header_with_numbers(head, filled, wide[0])
    fullest = max(len(filled[at]) for at in above)
    return next(at for at in above if len(filled[at]) >= fullest - 1)


def _header_with_numbers(head: Head, filled: Head, at: int) -> int:
    cells, numeric = list(filled[at]), looks_numeric(list(filled[at]))
    numbers = list(compress(cells, numeric))
    years = all(_YEAR.fullmatch(each) for each in numbers) and numbers == sorted(set(numbers))
    if (years and len(numbers) > 1) or cells == list(map(str, range(len(cells)))):
        return at
    if at and filled[at - 1] and not looks_numeric(list(filled[at - 1])).any():
        over_row_labels = not head[at - 1][0].strip()
        if len(filled[at - 1]) > 1 or over_row_labels:
            return at - 1
    like_next = any(np.array_equal(numeric, looks_numeric(list(row))) for row in filled[at + 1 :])
    if 2 * len(numbers) >= len(cells) or (like_next and not years):
        raise InputError(
            f"row {at + 1} holds numbers where the column names should be. Give the table its "
            f"`column_names` if it has no header, or `header_row: {at + 1}` if these are the names."
        )
    return at


def header_cells(head: Head, at: int, options: ReadOptions) -> list[str]:
    if not options.column_names:
        return list(head[at])
    rows = [row for row in head[first_data_row(at, options) :] if any(row)]
    count = len(options.column_names)
    if rows and (len(rows[0]) < count or "".join(rows[0][count:]).strip()):
        raise InputError(
            f"`column_names` has {plural(count, 'name')}, but the first row has "
            f"{plural(len(rows[0]), 'value')}. Name every column, or check the `separator`."
        )
    return list(options.column_names)


def first_data_row(header: int, options: ReadOptions) -> int:
    if options.first_row and options.first_row <= header + 1:
        raise InputError(f"`first_row` must come after the header, which is row {header + 1}.")
    return options.first_row - 1 if options.first_row else header + 1


def skipped_notes(head: Head, header: int, options: ReadOptions) -> list[str]:
    above = sum(any(cell.strip() for cell in row) for row in head[: max(header, 0)])
    notes = [f"Left out {plural(above, 'row')} above the header in row {header + 1}."] * bool(above)
    if options.footer_rows:
        notes.append(
            f"Left out the last {plural(options.footer_rows, 'row')}, as `footer_rows` says."
        )
    return notes


def header_names(header: Sequence[str], expected: Expected) -> tuple[list[str], list[str]]:
    """The names for a header's cells, and notes. An empty cell gets the name pandas gives it."""
    written = [
        cell if cell in expected.names and cell else " ".join(cell.split()) or f"Unnamed: {at}"
        for at, cell in enumerate(header)
    ]
    names = respelt(written, expected)
    return names, renaming_notes(written, names)


@dataclass
class Grid:
    """The cells under a header, before their kinds are known."""

    path: Path
    cells: dict[str, pa.ChunkedArray]
    row_numbers: NDArray[np.int64]
    notes: list[str]

    def place(self, at: int) -> str:
        return f"row {self.row_numbers[at]} of {self.path.name}"

    def _drop_blank_rows(self) -> None:
        blank = np.arange(len(self.row_numbers))
        for values in self.cells.values():
            if len(blank):
                some = values if len(blank) == len(values) else values.take(blank)
                blank = blank[_is_blank(some).to_numpy()]
        self._drop(blank, "blank row")

    def _drop_repeated_headers(self, header: Sequence[str]) -> None:
        """Files joined end to end have them, as do reports with a header on every page."""
        named = [
            (values, cell.strip())
            for values, cell in zip(self.cells.values(), header, strict=True)
            if cell.strip()
        ]
        if len(named) < 2 or not all(is_text(values.type) for values, _ in named):
            return
        rows = np.flatnonzero(pc.match_substring(*named[-1]).fill_null(False).to_numpy())
        for values, cell in named:
            if len(rows):
                trimmed = pc.utf8_trim(values.take(rows), ' \t"\ufeff')
                rows = rows[pc.equal(trimmed, cell).fill_null(False).to_numpy()]
        self._drop(rows, "repeated header")

    def _drop(self, rows: NDArray[np.intp], what: str) -> None:
        if len(rows):
            kept = np.ones(len(self.row_numbers), bool)
            kept[rows] = False
            self.notes.append(f"Left out {plural(len(rows), what)}.")
            self.row_numbers = self.row_numbers[kept]
            for name in self.cells:
                self.cells[name] = self.cells[name].filter(kept)

    def _drop_unnamed_columns(self, header: Sequence[str], expected: Expected) -> None:
        """A trailing separator leaves an empty one; pandas and R put row labels in the first."""
        for at, (name, cell) in enumerate(zip(list(self.cells), header, strict=True)):
            if cell.strip() or name in expected.names:
                continue
            if pc.all(_is_blank(self.cells[name]), min_count=0).as_py():
                del self.cells[name]
            elif at == 0:
                del self.cells[name]
                self.notes.append("Left out the first column, which has no name, as row labels.")

    def source(self, format: str, columns: Mapping[str, Column]) -> Loaded:
        rows = len(self.row_numbers)
        source = Loaded(format, columns, rows, partial(file_hash, self.path), self.notes)
        source.typed = False
        return source

    def read_sheet(
        self, format: str, header: Sequence[str], reader: TextReader, quoted: Sequence[str] = ()
    ) -> Loaded:
        """Only the data among cells laid out for people. `NA` stays text in `quoted` columns."""
        self._drop_blank_rows()
        self._drop_repeated_headers(header)
        self._drop_unnamed_columns(header, reader.expected)
        check_date_columns(reader.options, list(self.cells))
        columns = reader.read(self.cells)
        refuse_stray_rows(columns, reader.options, self.place, self.row_numbers)
        if any("NA" in columns[name].markers for name in quoted if name in columns):
            quoted = []  # the writer quotes everything, so its quotes say nothing
        names = text_with_na(columns, reader.expected) if reader.options.nulls is None else []
        if names := [name for name in names if name not in quoted]:
            self.notes.append(
                "Read NA as null in text too, since numbers have it; `nulls: []` keeps it a level."
            )
        for name in names:
            nulled = without_words(columns[name].values, ["NA"])
            columns[name] = replace(columns[name], values=nulled)
        return self.source(format, columns)


def _is_blank(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_is_space(values).fill_null(True) if is_text(values.type) else values.is_null()
