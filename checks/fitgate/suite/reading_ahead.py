"""One pass over the columns that answers what several checks are going to ask.

Each would otherwise read every column of a long table again. The answers are remembered, so
this changes when the work is done and never what is found.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Protocol, runtime_checkable

from fitgate.common.parallel import thread_map
from fitgate.inputs import Inputs
from fitgate.suite.entries import Entry
from fitgate.suite.exact_names import check_with_exact_names
from fitgate.tables.base import Question


@runtime_checkable
class AsksAhead(Protocol):
    def questions(self, inputs: Inputs) -> Iterator[tuple[str, Question]]:
        """Columns, each with a question that `measure` will ask. None may run users' code."""


def read_ahead(entries: Iterable[Entry], inputs: Inputs) -> None:
    """Errors are left for the checks to meet again and report."""
    by_column: dict[str, list[Question]] = defaultdict(list)
    for asked in thread_map(partial(_questions_of, inputs), entries):
        for column, question in asked:
            by_column[column].append(question)

    def answer(column: str) -> None:
        for question in by_column[column]:
            with suppress(Exception):
                question(column)

    thread_map(answer, by_column)


def _questions_of(inputs: Inputs, entry: Entry) -> list[tuple[str, Question]]:
    with suppress(Exception):
        check = check_with_exact_names(entry.check.resolved(inputs.situation), inputs.all_columns)
        if isinstance(check, AsksAhead):
            return list(check.questions(inputs))
    return []
