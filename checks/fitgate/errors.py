"""The ways a run can go wrong that are the input's doing. Each gives a cause and a remedy."""

import difflib
from collections.abc import Iterable


class FitgateError(Exception):
    """Something could not be judged. Shown as a message, never as a traceback."""


class SuiteError(FitgateError):
    """The suite is invalid. Holds every problem found, not only the first."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


class InputError(FitgateError):
    """A table, column or model is missing, unreadable or refused."""


class UnreadableColumn(InputError):
    """A column's text cannot be read as its kind without guessing."""


class NotGiven(FitgateError):
    """The suite does not give what a check needs: a skip in a preset, else an error."""


class Unjudgeable(FitgateError):
    """A statistic does not apply to a column: a skip, or an error if the user named the column."""


class Undefined(FitgateError):
    """A statistic has no value on these rows, such as AUC on one class."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest right one, or lists the choices."""
    names = sorted(valid)
    folded = {each.casefold(): each for each in names}
    if near := difflib.get_close_matches(str(name).casefold(), folded, n=1):
        return f"Did you mean '{folded[near[0]]}'?"
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else ""


def describe(error: BaseException) -> str:
    """An exception as one message. Ours speak for themselves; others keep their type."""
    return str(error) if isinstance(error, FitgateError) else f"{type(error).__name__}: {error}"
