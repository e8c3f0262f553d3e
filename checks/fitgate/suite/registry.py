"""Finding checks: `family.name` lives in `families/family/name.py`; `module:name` is the user's."""

import importlib
import inspect
import pkgutil
from functools import cache
from importlib.util import find_spec

from fitgate.check import Check
from fitgate.common.user_code import is_reference, load_reference
from fitgate.errors import InputError, suggest

FAMILIES = (
    "schema",
    "data",
    "balance",
    "missing",
    "drift",
    "leakage",
    "model",
    "ratio",
    "roll",
    "compare",
)


@cache
def family_checks(family: str) -> dict[str, type[Check]]:
    package = importlib.import_module(f"fitgate.families.{family}")
    keys = [f"{family}.{each.name}" for each in pkgutil.iter_modules(package.__path__)]
    return {key: found for key in keys if (found := _built_in(key))}


def _built_in(key: str) -> type[Check] | None:
    """Imports no other check, as some need libraries that are slow to load."""
    family, _, name = key.partition(".")
    home = f"fitgate.families.{key}"
    if family not in (*FAMILIES, "gate") or not name.isidentifier() or not find_spec(home):
        return None
    members = inspect.getmembers(importlib.import_module(home), inspect.isclass)
    checks = (found for _, found in members if issubclass(found, Check))
    return next((check for check in checks if vars(check).get("key") == key), None)


def all_checks() -> dict[str, type[Check]]:
    return {key: check for family in FAMILIES for key, check in family_checks(family).items()}


def documented_checks() -> dict[str, type[Check]]:
    """Also the `gate` family, which judges the suite and its use, and needs a base or a history."""
    return all_checks() | family_checks("gate")


def find_check(key: str) -> type[Check]:
    if is_reference(key):
        found = load_reference(key)
        if not (isinstance(found, type) and issubclass(found, Check)) or inspect.isabstract(found):
            raise InputError(f"'{key}' is not a check. Subclass fitgate.Check and write `measure`.")
        return found
    if built_in := _built_in(key):
        return built_in
    raise InputError(f"unknown check '{key}'. {suggest(key, documented_checks())}")
