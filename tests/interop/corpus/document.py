"""Reads the operations of a Swagger 2.0 or OpenAPI 3 document, which may span several files."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote

import yaml

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
COLLECTION_FORMATS = {
    "csv": {"explode": False},
    "multi": {"explode": True},
    "ssv": {"style": "spaceDelimited", "explode": False},
    "tsv": {"style": "tabDelimited", "explode": False},
    "pipes": {"style": "pipeDelimited", "explode": False},
}


class Yaml12(yaml.CSafeLoader):
    """PyYAML follows YAML 1.1, where `no` is a boolean and `2024-01-01` a date."""

    yaml_implicit_resolvers: ClassVar = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}


for tag, pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    Yaml12.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"), None)


def read(path: Path) -> Any:
    content = path.read_bytes()
    return json.loads(content) if path.suffix == ".json" else yaml.load(content, Yaml12)


@dataclass
class Body:
    required: bool
    content: dict[str, dict]
    """An OpenAPI 3 media type object for each media type."""


@dataclass
class Operation:
    method: str
    path: str
    parameters: dict[tuple[str, str], dict] = field(default_factory=dict)
    """OpenAPI 3 parameter objects, by location and name."""
    body: Body | None = None

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Document:
    def __init__(self, path: Path):
        self._files: dict[Path, Any] = {}
        self._targets: dict[str, Any] = {}
        self.root = self._file(path)

    def target(self, reference: str) -> Any:
        if reference not in self._targets:
            file, _, pointer = reference.partition("#")
            node = self._file(Path(file))
            for step in unquote(pointer).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
            self._targets[reference] = node
        return self._targets[reference]

    def follow(self, node: dict) -> dict:
        while "$ref" in node:
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            node = self.target(node["$ref"]) | siblings
        return node

    def parts(self, schema: Any, seen: tuple[int, ...] = ()) -> Iterator[dict]:
        """The schema, and every other that a value of it must fit unless that value is null."""
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        yield schema
        others = list(schema.get("allOf", []))
        if "$ref" in schema:
            others.append(self.target(schema["$ref"]))
        for union in ("anyOf", "oneOf"):
            branches = [one for one in schema.get(union, []) if one.get("type") != "null"]
            if len(branches) == 1:
                others += branches
        for other in others:
            yield from self.parts(other, (*seen, id(schema)))

    def keyword(self, schema: Any, name: str) -> Any:
        return next((part[name] for part in self.parts(schema) if name in part), None)

    def fields(self, schema: Any) -> dict[str, dict]:
        """The schema of each field that an object declares or requires."""
        found: dict[str, dict] = {}
        for part in self.parts(schema):
            for name, declared in part.get("properties", {}).items():
                found.setdefault(name, {"allOf": []})["allOf"].append(declared)
            if isinstance(part.get("required"), list):
                for name in part["required"]:
                    found.setdefault(name, {"allOf": []})
        return found

    def operations(self) -> dict[str, Operation]:
        found = {}
        for path, item in (self.root.get("paths") or {}).items():
            if path.startswith("x-"):
                continue
            item = self.follow(item or {})
            methods = {name.upper(): item[name] for name in METHODS if name in item}
            for method, declared in (methods | item.get("additionalOperations", {})).items():
                operation = found[f"{method} {path}"] = Operation(method, path)
                self._fill(operation, item, self.follow(declared))
        return found

    @cached_property
    def routes(self) -> list[tuple[str, list[str]]]:
        """The method and the path segments of each operation."""
        return [(one.method, one.path.split("/")) for one in self.operations().values()]

    def _fill(self, operation: Operation, item: dict, declared: dict) -> None:
        listed = map(self.follow, [*item.get("parameters", []), *declared.get("parameters", [])])
        parameters = {(one["in"], one["name"]): one for one in listed}
        if "swagger" in self.root:
            consumes = declared.get("consumes") or self.root.get("consumes") or []
            operation.body = _swagger_body(list(parameters.values()), consumes)
            parameters = {
                place: _swagger_parameter(one)
                for place, one in parameters.items()
                if one["in"] not in ("body", "formData")
            }
        elif body := self.follow(declared.get("requestBody", {})):
            content = {name: self.follow(one or {}) for name, one in body["content"].items()}
            operation.body = Body(body.get("required", False), content) if content else None

        variables = re.findall(r"\{(.+?)\}", operation.path.partition("#")[0])
        operation.parameters = {("path", name): {"in": "path"} for name in variables} | {
            (location, name): one
            for (location, name), one in parameters.items()
            if location != "path" or name in variables
        }

    def _file(self, path: Path) -> Any:
        if path not in self._files:
            self._files[path] = read(path)
            _anchor(self._files[path], path)
        return self._files[path]


def _anchor(node: Any, file: Path) -> None:
    """Makes references absolute, and drops `$schema`, which would switch the validator's rules."""
    if isinstance(node, dict) and isinstance(node.get("$schema"), str):
        del node["$schema"]
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        name, _, pointer = node["$ref"].partition("#")
        node["$ref"] = f"{(file.parent / name).resolve() if name else file}#{pointer}"
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            _anchor(child, file)


def _swagger_parameter(parameter: dict) -> dict:
    schema = {key: value for key, value in parameter.items() if key != "required"}
    style = COLLECTION_FORMATS[parameter.get("collectionFormat", "csv")]
    return {**parameter, "schema": schema, **(style if schema.get("type") == "array" else {})}


def _swagger_body(parameters: list[dict], consumes: list[str]) -> Body | None:
    for one in parameters:
        if one["in"] == "body":
            content = {name: {"schema": one["schema"]} for name in consumes or ["application/json"]}
            return Body(one.get("required", False), content)

    fields = {one["name"]: _swagger_parameter(one) for one in parameters if one["in"] == "formData"}
    if not fields:
        return None
    required = [name for name, one in fields.items() if one.get("required")]
    properties = {name: one["schema"] for name, one in fields.items()}
    media = {"schema": {"properties": properties, "required": required}, "encoding": fields}
    has_file = any(one.get("type") == "file" for one in fields.values())
    types = [name for name in consumes if name in (FORM, MULTIPART)] or [FORM]
    return Body(bool(required), dict.fromkeys([MULTIPART] if has_file else types, media))
