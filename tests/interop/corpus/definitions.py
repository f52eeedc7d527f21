"""The rules that a tool definition must keep, in each dialect."""

import json
import re
from collections.abc import Iterator

import jsonschema_rs

from corpus.schemas import ecma_regex

MAX_BYTES = 100_000
TOOL_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
ARGUMENT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
LOOKAROUND = re.compile(r"\(\?<?[=!]")

SHAPE = {"type", "description", "properties", "required", "items", "anyOf", "enum"}
NUMBERS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
TEXT = {"pattern", "format"}
LENGTHS = {"minLength", "maxLength"}
COUNTS = {"minItems", "maxItems"}
# Only these may appear, so a keyword that nobody thought to forbid is caught too.
KEYWORDS = {
    "mcp": {
        *(SHAPE | NUMBERS | TEXT | LENGTHS | COUNTS),
        *("additionalProperties", "minProperties", "maxProperties"),
        *("prefixItems", "uniqueItems", "const", "default", "title", "contentEncoding"),
    },
    "openai": SHAPE | NUMBERS | TEXT | COUNTS | {"additionalProperties"},
    "anthropic": SHAPE | TEXT | {"additionalProperties", "minItems", "const", "default"},
    "gemini": SHAPE | TEXT | LENGTHS | COUNTS | {"minimum", "maximum"},
}
DIALECTS = tuple(KEYWORDS)

OPENAI_LEVELS = 10
OPENAI_PROPERTIES = 5000
OPENAI_ENUM_VALUES = 1000


def size(definition: dict) -> int:
    return len(json.dumps(definition, separators=(",", ":"), ensure_ascii=False).encode())


def broken_rules(definition: dict, dialect: str) -> Iterator[tuple[str, str]]:
    """Each rule that is broken, and where."""
    root = definition["inputSchema"]
    nodes = list(_nodes(root, "", 1))
    for rule in _tool_rules(definition, dialect):
        yield rule, ""
    for path, _, schema in nodes:
        for rule in (*_common_rules(schema, dialect), *_provider_rules(schema, dialect)):
            yield rule, path

    if dialect == "openai":
        if max(level for _, level, _ in nodes) > OPENAI_LEVELS:
            yield "too many levels", ""
        if sum(len(schema.get("properties", ())) for *_, schema in nodes) > OPENAI_PROPERTIES:
            yield "too many properties", ""
        if sum(len(schema.get("enum", ())) for *_, schema in nodes) > OPENAI_ENUM_VALUES:
            yield "too many enum values", ""


def _nodes(schema: dict, path: str, level: int) -> Iterator[tuple[str, int, dict]]:
    """Every schema in a tree. A level is an object or a list that holds it."""
    yield path, level, schema
    for name, child in schema.get("properties", {}).items():
        yield from _nodes(child, f"{path}.{name}", level + _nests(child))
    for branch in schema.get("anyOf", []):
        yield from _nodes(branch, path, level + _nests(branch))
    others = [schema.get("items"), schema.get("additionalProperties")]
    for child in (*others, *schema.get("prefixItems", [])):
        if isinstance(child, dict):
            yield from _nodes(child, f"{path}.*", level + _nests(child))


def _nests(schema: dict) -> bool:
    return schema.get("type") in ("object", "array")


def _tool_rules(definition: dict, dialect: str) -> Iterator[str]:
    root = definition["inputSchema"]
    if size(definition) > MAX_BYTES:
        yield "larger than 100 kB"
    if not TOOL_NAME.fullmatch(definition["name"]):
        yield "a tool name that some client refuses"
    if not definition["description"].strip():
        yield "no description"
    if not definition["_meta"]["strait/contract"].keys() >= {"operation", "version", "risk"}:
        yield "incomplete _meta"
    for name in ("inputSchema", "outputSchema"):
        if not jsonschema_rs.meta.is_valid(definition[name]):
            yield f"{name} is not valid JSON Schema 2020-12"
    if root.get("type") != "object" or "properties" not in root or "anyOf" in root:
        yield "the root is no object with properties"
    # Gemini has no way to close an object.
    if dialect != "gemini" and root.get("additionalProperties") is not False:
        yield "the root is open"
    if not all(map(ARGUMENT_NAME.fullmatch, root.get("properties", ()))):
        yield "an argument name that some client refuses"


def _common_rules(schema: dict, dialect: str) -> Iterator[str]:
    for keyword in schema.keys() - KEYWORDS[dialect]:
        yield f"the keyword {keyword}"
    if isinstance(schema.get("type"), list):
        yield "a list of types"
    if schema.get("type") == "array" and "items" not in schema:
        yield "an array without items"
    if "enum" in schema:
        values = [json.dumps(value) for value in schema["enum"]]
        if not values or len(set(values)) < len(values):
            yield "an enum that is empty or repeats a value"
    if "pattern" in schema and not ecma_regex(schema["pattern"]):
        yield "a pattern that JavaScript cannot compile"
    if schema.get("additionalProperties") is False and not (
        set(schema.get("required", ())) <= schema.get("properties", {}).keys()
    ):
        yield "a closed object that requires a field it lacks"


def _provider_rules(schema: dict, dialect: str) -> Iterator[str]:
    is_object = schema.get("type") == "object"
    if dialect == "mcp":
        if "anyOf" in schema and sum(one.get("type") != "null" for one in schema["anyOf"]) < 2:
            yield "anyOf for what is no true union"
        if schema.get("type") == "array" and not schema.keys() & {"maxItems", "enum"}:
            yield "an unbounded list"
        if schema.get("type") == "string" and not schema.keys() & {"maxLength", "enum", "const"}:
            yield "unbounded text"
        return

    if not schema.keys() & {"type", "anyOf"}:
        yield "a schema without a type"
    if dialect != "gemini" and is_object and schema.get("additionalProperties") is not False:
        yield "an open object"
    if dialect == "openai":
        if is_object and set(schema.get("required", ())) != schema.get("properties", {}).keys():
            yield "an optional field"
        if schema.get("format") == "uri":
            yield "format: uri"
        if LOOKAROUND.search(schema.get("pattern", "")):
            yield "lookaround"
    if dialect == "anthropic" and schema.get("minItems", 0) > 1:
        yield "minItems above 1"
    if dialect == "gemini":
        if not all(isinstance(value, str) for value in schema.get("enum", ())):
            yield "an enum that is not text"
        if schema.get("format", "date-time") != "date-time":
            yield "a format other than date-time"
