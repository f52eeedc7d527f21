"""Validates a value against a document's schema, reading each keyword by its shape."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from typing import Any

import regress
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match

from corpus.document import Document

STANDARD = Draft202012Validator.VALIDATORS
TYPES = {"null", "boolean", "integer", "number", "string", "array", "object"}
Errors = Iterator[ValidationError]
Held = list[tuple[Any, Any]]
"""Schemas, each with its value."""


@cache
def ecma_regex(pattern: str, flags: str = "u") -> regress.Regex | None:
    try:
        return regress.Regex(pattern, flags)
    except regress.RegressError:
        return None


def matches(pattern: str, text: str) -> bool:
    regex = ecma_regex(pattern) or ecma_regex(pattern, "")
    return regex is None or regex.find(text) is not None


def _pattern(_validator: Any, pattern: str, value: Any, _schema: dict) -> Errors:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern}")


def _multiple_of(validator: Any, step: float, value: Any, _schema: dict) -> Errors:
    if validator.is_type(value, "number") and Decimal(str(value)) % Decimal(str(step)):
        yield ValidationError(f"{value} is no multiple of {step}")


def _enum(validator: Any, values: list, value: Any, schema: dict) -> Errors:
    """An empty list is a generator's slip, not a ban on every value."""
    if values:
        yield from STANDARD["enum"](validator, values, value, schema)


def _any_of(validator: Any, branches: list, value: Any, schema: dict) -> Errors:
    """OpenAPI 3.0 has no null type, so a branch of only `nullable` stands for null."""
    meant = [{"type": "null"} if one == {"nullable": True} else one for one in branches]
    yield from STANDARD["anyOf"](validator, meant, value, schema)


DefinitionValidator = validators.extend(
    Draft202012Validator, {"pattern": _pattern, "multipleOf": _multiple_of}
)


class Schemas:
    def __init__(self, document: Document):
        self.document = document
        keywords = {
            "$ref": self._reference,
            "anyOf": _any_of,
            "properties": self._properties,
            "type": self._type,
            "required": self._required,
            **_bound("minimum", "exclusiveMinimum"),
            **_bound("maximum", "exclusiveMaximum"),
        }
        intended = {"allOf": self._all_of, "enum": _enum, "oneOf": self._one_of}
        self._literal = validators.extend(DefinitionValidator, keywords)({})
        self._intended = validators.extend(DefinitionValidator, keywords | intended)({})
        closed = keywords | {"oneOf": self._one_closed_branch}
        self._closed = validators.extend(DefinitionValidator, closed)({})

    def fault(self, held: Held, *, literally: bool) -> ValidationError | None:
        """Why the document does not allow these values in a request, if it does not.

        Read literally, three common idioms make values that a document describes impossible to
        send. The other reading lets those through, and nothing else.
        """
        return _best_error(self._literal if literally else self._intended, held)

    def fits_only_a_foreign_branch(self, held: Held) -> bool:
        """An open branch takes any value meant for another, however wrong. Strait closes it."""
        return _best_error(self._closed, held) is not None

    def _one_closed_branch(self, validator: Any, branches: list, value: Any, own: dict) -> Errors:
        declared = [self.document.fields(one).keys() for one in branches]
        given = value.keys() - self.document.fields(own).keys() if isinstance(value, dict) else ()
        claimed = set(given) & set().union(*declared)
        fitting = [
            branch
            for branch, fields in zip(branches, declared, strict=True)
            if not fields
            or claimed <= fields
            or self.document.keyword(branch, "additionalProperties") not in (None, False)
        ]
        yield from STANDARD["anyOf"](validator, fitting, value, own)

    def _one_of(self, validator: Any, branches: list, value: Any, schema: dict) -> Errors:
        """Kinds of value overlap, as they are left open. A choice of required fields does not."""
        keywords = {key for one in branches for part in self.document.parts(one) for key in part}
        is_choice = "required" in keywords and not keywords & {"type", "properties"}
        yield from STANDARD["oneOf" if is_choice else "anyOf"](validator, branches, value, schema)

    def _all_of(self, validator: Any, parts: list, value: Any, schema: dict) -> Errors:
        """One closed part is not meant to forbid the fields of the others."""
        for error in STANDARD["allOf"](validator, parts, value, schema):
            closes = error.validator == "additionalProperties" and not error.path
            if not (closes and value.keys() <= self.document.fields(schema).keys()):
                yield error

    def _reference(self, validator: Any, reference: str, value: Any, _schema: dict) -> Errors:
        yield from validator.descend(value, self.document.target(reference))

    def _properties(self, validator: Any, declared: dict, value: Any, schema: dict) -> Errors:
        """`nullable` is meant for the whole field, even where it stands beside a `$ref`."""
        if isinstance(value, dict):
            strict = {
                name: field
                for name, field in declared.items()
                if value.get(name, "") is not None or not self._is_nullable(field)
            }
            yield from STANDARD["properties"](validator, strict, value, schema)

    def _is_nullable(self, schema: Any) -> bool:
        return any(self.document.keyword(schema, name) for name in ("nullable", "x-nullable"))

    def _type(self, validator: Any, named: Any, value: Any, schema: dict) -> Errors:
        names = {named} if isinstance(named, str) else set(named)
        if names <= TYPES and not (value is None and schema.get("nullable")):
            yield from STANDARD["type"](validator, named, value, schema)

    def _required(self, validator: Any, names: Any, value: Any, schema: dict) -> Errors:
        if isinstance(names, list) and isinstance(value, dict) and not value.keys() >= set(names):
            fields = self.document.fields(schema)
            sent = [name for name in names if not self.document.keyword(fields[name], "readOnly")]
            yield from STANDARD["required"](validator, sent, value, schema)


def _best_error(validator: Any, held: Held) -> ValidationError | None:
    return best_match(error for schema, value in held for error in validator.descend(value, schema))


def _bound(inclusive: str, exclusive: str) -> dict:
    """The exclusive keyword is a number of its own, or a flag on the inclusive one."""

    def plain(validator: Any, limit: float, value: Any, schema: dict) -> Errors:
        keyword = exclusive if schema.get(exclusive) is True else inclusive
        yield from STANDARD[keyword](validator, limit, value, schema)

    def strict(validator: Any, limit: Any, value: Any, schema: dict) -> Errors:
        if not isinstance(limit, bool):
            yield from STANDARD[exclusive](validator, limit, value, schema)

    return {inclusive: plain, exclusive: strict}
