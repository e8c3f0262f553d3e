"""What the checks say about themselves, for `fitgate checks` and the reference page."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from fitgate.check import Check


@dataclass(frozen=True)
class Option:
    name: str
    default: str
    meaning: str


def paragraphs(kind: type[Check]) -> list[str]:
    return inspect.cleandoc(kind.__doc__ or kind.__name__).split("\n\n")


def purpose(kind: type[Check]) -> str:
    return " ".join(paragraphs(kind)[0].split())


def options(kind: type[Check]) -> Iterator[Option]:
    """The check's own options first, and last those that every check has."""
    for name in sorted(kind.model_fields, key=lambda name: _distance(kind, name)):
        field = kind.model_fields[name]
        default = (
            "required"
            if field.is_required()
            else as_yaml(field.get_default(call_default_factory=True))
        )
        yield Option(field.alias or name, default, describe_option(kind, name))


def other_defaults(kind: type[Check]) -> list[str]:
    """For example `{max: 0.5} under {split: time}`."""
    return [f"{as_yaml(each.options)} under {as_yaml(each.when)}" for each in kind.defaults]


def _distance(kind: type[Check], option: str) -> int:
    return next(
        at for at, base in enumerate(kind.__mro__) if option in inspect.get_annotations(base)
    )


def describe_option(kind: type[BaseModel], name: str) -> str:
    """An option that a check redeclares only for its default keeps the meaning it inherits."""
    bases = (base for base in kind.__mro__ if base is not BaseModel)
    inherited = next((_docstrings(base)[name] for base in bases if name in _docstrings(base)), "")
    return " ".join((kind.model_fields[name].description or inherited).split())


@cache
def _docstrings(kind: type) -> dict[str, str]:
    """The text that stands under each annotated attribute of a class."""
    try:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    except (OSError, TypeError, SyntaxError):  # as for a class that was typed at a prompt
        return {}
    found = {}
    for pair in pairwise(getattr(definition, "body", ())):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found


def presets(kind: type[Check]) -> list[str]:
    """For example `regression, avm with {current: [test, population]}`."""
    by_options: dict[str, list[str]] = {}
    for use in kind.presets:
        given = f" with {as_yaml(use.options)}" if use.options else ""
        if use.unless_listed:
            given += f" (and {as_yaml(use.unless_listed)} unless you list it)"
        by_options.setdefault(given, []).append(use.preset)
    return [", ".join(names) + given for given, names in by_options.items()]


def as_yaml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_none=True)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {as_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, set):
        return " or ".join(sorted(map(as_yaml, value)))
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    return (
        value if isinstance(value, str) and value.isidentifier() else json.dumps(value, default=str)
    )
