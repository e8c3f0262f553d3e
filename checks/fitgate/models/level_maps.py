"""Which input each of a booster's lists of pandas levels belongs to. Its file does not say."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

Levels = Sequence[Any]
Holds = Callable[[str, Levels], bool]
"""Whether the column behind a booster's input holds these levels."""


def booster_levels(boosters: Iterable[Any], holds: Holds | None = None) -> dict[str, Levels | None]:
    """Each categorical input with its pandas levels; None where it has no map."""
    found = {name: levels for each in boosters for name, levels in _levels(each, holds).items()}
    # A ColumnTransformer puts its own prefix before a column that it passes through.
    return found | {name.partition("__")[2]: levels for name, levels in found.items()}


def _levels(booster: Any, holds: Holds | None) -> dict[str, Levels | None]:
    # The parameters of a saved model list the categorical inputs by position.
    text = booster.model_to_string(num_iteration=1)
    listed = text.partition("[categorical_feature: ")[2].partition("]")[0]
    names, maps = booster.feature_name(), booster.pandas_categorical or []
    positions = sorted(int(at) for at in listed.split(",") if at.isdecimal())
    unmapped: dict[str, Levels | None] = {names[at]: None for at in positions}
    if len(maps) != len(positions):
        # An ordered categorical has a map but is not listed; listed plain codes are the reverse.
        seen = text.partition("\nfeature_infos=")[2].partition("\n")[0].split()
        fitting = [
            [
                at
                for at, name in enumerate(names)
                if holds and _could_be_codes(seen[at], len(levels)) and holds(name, levels)
            ]
            for levels in maps
        ]
        positions = _only_ascending_choice(fitting)
    return unmapped | {names[at]: levels for at, levels in zip(positions, maps, strict=False)}


def _could_be_codes(seen: str, count: int) -> bool:
    """`seen` is `[low:high]` for a number, `-1:0:2` for a category, or `none` for a constant."""
    values = [] if seen == "none" else [float(each) for each in seen.strip("[]").split(":")]
    return all(value.is_integer() and -1 <= value < count for value in values)


def _only_ascending_choice(options: Sequence[Sequence[int]]) -> list[int]:
    """One of each list, ascending, if there is exactly one way to choose."""

    def earliest(lists: Iterable[Iterable[int]]) -> list[int]:
        chosen: list[int] = []
        for each in lists:
            later = [at for at in each if not chosen or at > chosen[-1]]
            if not later:
                return []
            chosen.append(min(later))
        return chosen

    first, last = earliest(options), earliest([-at for at in each] for each in reversed(options))
    return first if first == [-at for at in reversed(last)] else []
