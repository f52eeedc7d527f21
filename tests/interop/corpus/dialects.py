"""Rewrites arguments the way a provider's strict mode would make a model write them."""

import json
from contextlib import suppress
from typing import Any

from corpus.arguments import NoValueError
from corpus.schemas import DefinitionValidator


def in_dialect(arguments: dict, schema: dict) -> dict:
    """Raises `NoValueError` if the dialect's schema has no way to say the same."""
    return _checked(_rewritten(arguments, schema), schema)


def _rewritten(value: Any, schema: dict) -> Any:
    if "anyOf" in schema:
        for branch in filter(lambda branch: _could_hold(branch, value), schema["anyOf"]):
            with suppress(NoValueError):
                return _checked(_rewritten(value, branch), branch)
        raise NoValueError
    if not _could_hold(schema, value):
        raise NoValueError
    if not isinstance(value, dict | list):
        return value
    if schema["type"] == "string":
        return json.dumps(value)
    if isinstance(value, list):
        return [_rewritten(item, schema["items"]) for item in value]

    properties = schema.get("properties", {})
    if not value.keys() <= properties.keys():
        raise NoValueError
    absent = dict.fromkeys(schema.get("required", []))
    return absent | {name: _rewritten(field, properties[name]) for name, field in value.items()}


def _could_hold(schema: dict, value: Any) -> bool:
    """Text holds an object or a list only where its description asks for that."""
    kind = {dict: "object", list: "array"}.get(type(value))
    if kind is None or schema.get("type") == kind:
        return True
    return f"JSON {kind}, written as text" in schema.get("description", "")


def _checked(value: Any, schema: dict) -> Any:
    if not DefinitionValidator(schema).is_valid(value):
        raise NoValueError
    return value
