"""Matching names against the names and globs that a suite writes."""

from collections.abc import Container, Iterable
from fnmatch import fnmatchcase

_WILDCARDS = frozenset("*?[")


class _Exact(str):
    """A pattern that is known to be a name, such as the column `pool?`."""


def pinned(pattern: str, known: Container[str | None]) -> str:
    """The pattern, which from now on is no glob if it is one of the `known` names."""
    return _Exact(pattern) if pattern in known else pattern


def matches(name: str | None, pattern: str) -> bool:
    """A name or a glob. The name itself is tried first, since `area [m2]` is also a glob."""
    if name is None or isinstance(pattern, _Exact):
        return name == pattern
    return name == pattern or fnmatchcase(name, pattern)


def matching(names: Iterable[str], patterns: Iterable[str]) -> list[str]:
    """The names that match any of the patterns. A pattern that is one of the names is no glob."""
    names, patterns = list(names), set(patterns)
    globs = [each for each in patterns.difference(names) if _WILDCARDS.intersection(each)]
    if not globs:
        return [name for name in names if name in patterns]
    return [name for name in names if name in patterns or any(matches(name, g) for g in globs)]
