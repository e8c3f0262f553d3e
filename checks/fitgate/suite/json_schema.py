"""The JSON Schema of a suite file, built from the classes that validate one."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core.core_schema import ModelSchema

from fitgate.suite.loading import SuiteFile
from fitgate.suite.reference import describe_option
from fitgate.suite.registry import documented_checks

_USER_CHECK = r"^[\w.]+:[\w.]+$"
_BY_FULL_NAME = r"^[\w.]+\[.*\]$"


class _WithMeanings(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        described, kind = super().model_schema(schema), schema["cls"]
        for name, field in kind.model_fields.items():
            option = described["properties"].get(field.alias or name)
            if option is not None and (meaning := describe_option(kind, name)):
                option["description"] = meaning
        return described


def suite_schema() -> dict[str, Any]:
    checks = {key: kind for key, kind in documented_checks().items() if key != "gate.changes"}
    models: list[Any] = [SuiteFile, *checks.values()]
    references, schema = models_json_schema(
        [(each, "validation") for each in models], schema_generator=_WithMeanings
    )
    suite = schema["$defs"].pop(SuiteFile.__name__)
    suite.pop("required", None)  # a parent suite may give the data
    switch = {"type": ["boolean", "null"]}
    with_options = {
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "properties": {
            key: {"anyOf": [references[kind, "validation"], switch]} for key, kind in checks.items()
        },
        "patternProperties": {_USER_CHECK: {}, _BY_FULL_NAME: {"const": False}},
        "additionalProperties": False,
    }
    entry = {
        "anyOf": [{"enum": list(checks)}, {"type": "string", "pattern": _USER_CHECK}, with_options]
    }
    described = suite["properties"]["checks"]["description"]
    suite["properties"]["checks"] = {
        "description": described,
        "type": ["array", "null"],
        "items": entry,
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, **schema}
