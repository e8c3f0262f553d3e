"""Which columns a report may quote. Reports go to pull requests and logs, so most text stays out.

A check that writes a column's values, of any kind, passes each through `label_writer` or asks
`is_private`.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from fitgate.check import Check
from fitgate.common.kinds import LABELS, label_of
from fitgate.errors import Unjudgeable
from fitgate.inputs import Inputs
from fitgate.tables import Table

LabelWriter = Callable[[object], str]

HIDDEN = "a hidden value"

_MOST_LEVELS = 50
_ROWS_PER_LEVEL = 10
_MOST_SINGLES = 5
_FREE_TEXT = re.compile(r"\w@\w|.{61}|\n")
# Ten landlords with forty homes each are counted just as ten towns are: only the name tells.
_PERSONAL_NAME = re.compile(
    r"(^|[^a-z])(owner|landlord|tenant|buyer|seller|grant(or|ee)|taxpayer|customer|patient|employee"
    r"|(first|last|full|sur|user).?name|e?.?mail|phone|addr(ess)?|note|comment|remark)s?"
    r"(.?names?)?[^a-z]*$|^names?$"
)
# These identify a person as numbers or dates too. A number of `customers` is only a count.
_PERSONAL_DETAIL = re.compile(
    r"(^|[^a-z])((tele|cell)?phone|mobile|fax|ssn|social.?security|dob|date.?of.?birth"
    r"|birth.?da(te|y)|passport|iban|(account|card|licen[cs]e)(?=.?n(o|um)))"
    r"(.?(no|num|number))?[^a-z]*$"
)


def is_private(inputs: Inputs, column: str, check: Check | None = None) -> bool:
    """Whether a column holds personal details or labels that are no plain category.

    One that the suite names is not private.
    """
    if _is_named(inputs, column, check):
        return False
    if _PERSONAL_DETAIL.search(_in_words(column)):
        return True
    if not _holding(inputs, column):
        return False
    return not inputs.remember(("category", column), lambda: _is_category(inputs, column))


def has_private_words(inputs: Inputs, column: str, check: Check) -> bool:
    """Whether stray words among a column's numbers or dates may be personal, going by its name."""
    patterns, name = (_PERSONAL_NAME, _PERSONAL_DETAIL), _in_words(column)
    return not _is_named(inputs, column, check) and any(each.search(name) for each in patterns)


def label_writer(inputs: Inputs, column: str, check: Check) -> LabelWriter:
    """Spells a column's values for a report. Those of a private column are only numbered."""

    def write(value: object) -> str:
        label = label_of(value)
        if not is_private(inputs, column, check):
            return label
        if not _holding(inputs, column):
            return HIDDEN
        try:
            known = [table.counts(column).values for table in _holding(inputs, column)]
        except Unjudgeable:
            return "hidden level"
        return f"hidden level {1 + sum(int(np.searchsorted(each, label)) for each in known)}"

    return write


def hides_numbers(write: LabelWriter) -> bool:
    """Whether the writer is for private numbers or dates, whose medians and bins stay out too."""
    return write(0) == HIDDEN


def _is_named(inputs: Inputs, column: str, check: Check | None) -> bool:
    named = {name for _, name in inputs.roles.named()}
    if check:
        named |= check.column_names().difference(getattr(check, "exclude", ()))
    return column in named or column in (inputs.roles.features or ())


def _in_words(column: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", column).lower()


def _holding(inputs: Inputs, column: str) -> list[Table]:
    readable = (table for table in inputs.tables.values() if column not in table.unreadable)
    return [table for table in readable if table.schema.get(column) in LABELS]


def _is_category(inputs: Inputs, column: str) -> bool:
    """Whether it has a few short labels that many rows share, over all the tables."""
    if _PERSONAL_NAME.search(_in_words(column)):
        return False
    rows: Counter[str] = Counter()
    for table in _holding(inputs, column):
        try:
            counts = table.counts(column)
        except Unjudgeable:  # too many values for the engine to count
            return False
        if table.kind(column) == "text" or len(counts.values) > _MOST_LEVELS:
            return False
        # The larger count and not the sum, as a population repeats the rows of its sample.
        rows |= Counter(dict(zip(counts.values.tolist(), counts.counts.tolist(), strict=True)))
    singles = sum(count == 1 for count in rows.values())
    return (
        len(rows) <= min(_MOST_LEVELS, rows.total() / _ROWS_PER_LEVEL)
        and singles <= max(_MOST_SINGLES, len(rows) / 2)
        and not any(map(_FREE_TEXT.search, rows))
    )
