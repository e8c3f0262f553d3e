"""Which way an option makes a check stricter. Limits are named so that this can be told."""

from dataclasses import dataclass
from typing import Any, Literal

Effect = Literal["tighter", "neutral", "looser"]

_SIZES = {"rows", "sales"}
"""`min_rows` says what is too small to judge, so neither way is the stricter."""
_OTHER_LIMITS = {"factor": -1, "reach": -1, "small_segment_rows": -1}
_LOOSEST_FIRST: dict[str, tuple[Any, ...]] = {
    "severity": ("warn", "fail"),
    "if_chance": ("pass", "warn"),
    "require": ("not_worse", "better"),
    "vertical_equity": ("either", "both"),
    "interval": ("overlap", "confirm", "point", "inside"),
    "second_metric": (None, "mae"),
    "allow_for_difficulty": (True, False),
    "allow_for_levels": (True, False),
    "beyond_chance": (True, False),
    "over_time": (False, True),
    "warn_if_worse": (False, True),
    "warn_only_if_memorised": (True, False),
    "zeros_in_features": (False, True),
}
_MORE_IS_TIGHTER = {"table", "current", "columns", "by", "increasing", "decreasing"}
_FEWER_IS_TIGHTER = {"exclude", "excuses", "beyond_chance"}
_NEUTRAL = {"name", "data_docs"}


@dataclass(frozen=True)
class Edit:
    """One difference between two versions of a suite, with its values as a reader sees them."""

    what: str
    old: str
    new: str
    effect: Effect


def tighter_direction(option: str) -> int:
    """1 if a higher value is stricter, -1 if a lower one is, and 0 if the option is no limit."""
    words = set(option.split("_"))
    if words & _SIZES and len(words) == 2:
        return 0
    if words & {"max", "tolerance", "margin"}:
        return -1
    return 1 if words & {"min", "alpha"} else 0


def effect_of(option: str, old: Any, new: Any) -> Effect:
    """What changing a check's option does. It is `looser` unless it is known not to be."""
    if option in _NEUTRAL:
        return "neutral"
    order = _LOOSEST_FIRST.get(option, ())
    if old in order and new in order[order.index(old) :]:
        return "tighter"
    if isinstance(old, tuple) and isinstance(new, tuple):
        if option in _MORE_IS_TIGHTER:
            return effect_of_adding(old, new)
        if option in _FEWER_IS_TIGHTER:
            return effect_of_adding(new, old)
    direction = _OTHER_LIMITS.get(option) or tighter_direction(option)
    if direction and isinstance(new, int | float) and isinstance(old, int | float | None):
        return "tighter" if old is None or direction * (new - old) > 0 else "looser"
    return "looser"


def effect_of_adding(old: tuple[Any, ...], new: tuple[Any, ...]) -> Effect:
    """For a list in which each item is one more thing to judge."""
    if any(each not in new for each in old):
        return "looser"
    return "tighter" if any(each not in old for each in new) else "neutral"
