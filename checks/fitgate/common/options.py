"""The value types that suite options are built from."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from fitgate.common.kinds import label_of


class Options(BaseModel):
    """A strict, immutable group of options."""

    # An option's docstring is read by `suite.reference` when asked for, as that means parsing.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class SuiteText(str):
    """Text that remembers the folder of the suite file it was written in."""

    folder: Path


class SuiteFloat(float):
    """A number that remembers its spelling, since `101.00` may be meant as a label."""

    written: str


def _listed(value: Any) -> Any:
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(value) if many else [value]


def _label(value: Any) -> Any:
    if value is None or isinstance(value, list | tuple | dict):
        return value
    return label_of(value)


def _location(value: Any) -> str:
    if isinstance(value, str | Path):
        return value if isinstance(value, str) else str(value)
    raise ValueError("should be text: a path, or module:name")


Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(strict=True, ge=0)]
Flag = Annotated[bool, Field(strict=True)]
Label = Annotated[str, BeforeValidator(_label, json_schema_input_type=str | float | bool)]
Names = Annotated[
    tuple[Label, ...], BeforeValidator(_listed, json_schema_input_type=str | list[Label])
]
Location = Annotated[str, PlainValidator(_location, json_schema_input_type=str)]


def path_of(location: str | Path) -> Path:
    """Where a path option points: relative to its suite file, else to the working folder."""
    return getattr(location, "folder", Path()) / Path(location).expanduser()
