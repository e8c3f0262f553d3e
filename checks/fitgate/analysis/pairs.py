"""The bound on checks whose work grows with the square of the number of columns."""

from fitgate.errors import Unjudgeable

MOST_COLUMNS = 3000


def require_few_columns(count: int, most_columns: int | None) -> None:
    if most_columns is not None and count > most_columns:
        raise Unjudgeable(
            f"it compares columns in pairs, and {count:,} are more than `most_columns`, which is "
            f"{most_columns:,}. Raise that, or leave some columns out."
        )
