"""Compares the request that arrived with the one that the document describes for some values."""

import email
import email.policy
import json
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_plus

import uritemplate

from corpus.document import FORM
from corpus.tool import NO_BODY, MismatchError, Tool, Values, essence
from servers.recorder import Request

SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
OPERATORS = {"simple": "", "label": ".", "matrix": ";"}
HOLDS_SEPARATOR = "an item that holds its list's separator"
TRANSPORT_HEADERS = {"host", "user-agent", "accept", "accept-encoding", "content-length"}


class UnwritableError(Exception):
    """OpenAPI gives this value no spelling that a server could read back."""


@dataclass
class Json:
    value: Any


Written = str | list[str] | Json | bytes
"""Text, items with commas between them, JSON text or a file's content."""
Pairs = list[tuple[str, Written]]


class Expected:
    def __init__(self, tool: Tool, values: Values):
        self.tool = tool
        self.body = values.body
        template, _, query = tool.operation.path.partition("#")[0].partition("?")
        self.query: Pairs = list(parse_qsl(query, keep_blank_values=True))
        self.cookies: Pairs = []
        self.headers: Pairs = []

        for (location, name), value in values.parameters.items():
            declared = tool.operation.parameters.get((location, name), {})
            if location == "path":
                template = template.replace(f"{{{name}}}", _segment(name, value, declared))
            elif location == "header":
                self.headers.append((name.lower(), _header(value, declared)))
            else:
                pairs = self.cookies if location == "cookie" else self.query
                pairs += _pairs(name, value, declared)
        self.path = tool.base_path + template
        self.fields = self._fields()

    def check(self, request: Request) -> None:
        """Raises `MismatchError` unless the request holds these values and nothing else."""
        path, _, query = request.target.partition("?")
        if request.method != self.tool.operation.method:
            raise MismatchError("wrong method", request.method)
        if _normal(path) != _normal(self.path):
            raise MismatchError("wrong path", f"{path}, not {self.path}")

        def compare(location: str, sent: list[tuple[str, str]], expected: Pairs) -> None:
            skipped = {name.lower() for at, name in self.tool.unchecked if at == location}
            sent = [(name, value) for name, value in sent if name.lower() not in skipped]
            _compare(location, sent, expected)

        compare("query", _split(query, "&"), self.query)
        compare("cookie", _split(request.header("cookie"), "; "), self.cookies)
        apart = TRANSPORT_HEADERS | {"cookie", "content-type"}
        apart -= {name for name, _ in self.headers}
        if key := self.tool.key_header:
            declared = {
                name.lower() for at, name in self.tool.operation.parameters if at == "header"
            }
            if key.lower() not in declared or not request.header(key.lower()):
                raise MismatchError("an idempotency header that is undeclared or empty", key)
            apart.add(key.lower())
        compare("header", [pair for pair in request.headers if pair[0] not in apart], self.headers)
        self._check_body(request)

    def _fields(self) -> Pairs | None:
        """The fields of a form or a multipart body."""
        media_type = essence(self.tool.media_type or "")
        if self.body is NO_BODY or not (media_type == FORM or media_type.startswith("multipart/")):
            return None
        if not isinstance(self.body, dict):
            raise UnwritableError("a form that is no object")
        return [pair for field in self.body.items() for pair in self._field(*field, media_type)]

    def _field(self, name: str, value: Any, media_type: str) -> Pairs:
        encoding = self.tool.media.get("encoding", {}).get(name, {})
        if value is None:
            return []
        if encoding.keys() & {"style", "explode", "allowReserved"}:
            pairs = _pairs(name, value, encoding)
            lists = [written for _, written in pairs if isinstance(written, list)]
            # Nothing is escaped in a part.
            if media_type != FORM and any("," in item for items in lists for item in items):
                raise UnwritableError(HOLDS_SEPARATOR)
            return pairs
        if _is_json(encoding.get("contentType", "")):
            return [(name, Json(value))]

        schema = self.tool.fields.get(name)
        if isinstance(value, list):
            schema = self.tool.document.keyword(schema, "items")

        def written(item: Any) -> Written:
            if isinstance(item, dict | list):
                return Json(item)
            return b64decode(item) if media_type != FORM and self._is_file(schema) else _text(item)

        return [(name, written(item)) for item in (value if isinstance(value, list) else [value])]

    def _is_file(self, schema: Any) -> bool:
        return any(
            part.get("format") == "binary"
            or part.get("contentEncoding") == "binary"
            or part.get("type") == "file"
            or ("contentMediaType" in part and "contentEncoding" not in part)
            for part in self.tool.document.parts(schema)
        )

    def _check_body(self, request: Request) -> None:
        content_type = request.header("content-type")
        if self.body is NO_BODY:
            if request.body:
                raise MismatchError("a body that nobody gave", repr(request.body))
            return
        sent_as = essence(content_type)
        if "*" in sent_as or not fnmatch(sent_as, essence(self.tool.media_type)):
            raise MismatchError("wrong body type", f"{content_type}, not {self.tool.media_type}")

        if sent_as == FORM:
            _compare("form", _split(request.body.decode(), "&"), self.fields)
        elif self.fields is not None:
            _compare("multipart", list(_parts(content_type, request.body)), self.fields)
        elif not _fits("body", request.body, self._whole_body(sent_as)):
            raise MismatchError(f"wrong {sent_as} body", f"{request.body!r}, not {self.body!r}")

    def _whole_body(self, media_type: str) -> Written:
        schema = self.tool.media.get("schema")
        if self._is_file(schema) and isinstance(self.body, str):
            return b64decode(self.body)
        if _is_json(media_type) or not isinstance(self.body, str):
            return Json(self.body)
        return self.body if schema or media_type.startswith("text/") else b64decode(self.body)


def _is_json(media_type: str) -> bool:
    return essence(media_type).endswith(("/json", "+json"))


def _text(value: Any) -> str:
    if isinstance(value, dict | list) or value is None:
        raise UnwritableError("a nested value in a flat style")
    return value if isinstance(value, str) else json.dumps(value)


def _items(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [_text(part) for pair in value.items() for part in pair]
    return [_text(item) for item in (value if isinstance(value, list) else [value])]


def _as_content(value: Any, declared: dict) -> Written | None:
    if "content" not in declared:
        return None
    return Json(value) if any(map(_is_json, declared["content"])) else _text(value)


def _segment(name: str, value: Any, declared: dict) -> str:
    if isinstance(_as_content(value, declared), Json):
        value = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    elif isinstance(value, dict):
        value = [(key, _text(item)) for key, item in value.items()]
    else:
        value = _items(value) if isinstance(value, list) else _text(value)
    style = declared.get("style", "simple")
    # Only the matrix style writes the name, and a template allows fewer names than OpenAPI does.
    name = name if style == "matrix" else "value"
    template = f"{{{OPERATORS[style]}{name}{'*' if declared.get('explode') else ''}}}"
    # RFC 6570 writes nothing for an empty list or object.
    segment = "" if value == [] else uritemplate.expand(template, {name: value})
    if segment in ("", ".", ".."):
        raise UnwritableError("an empty or dot segment")
    return segment


def _header(value: Any, declared: dict) -> Written:
    if isinstance(value, dict) and declared.get("explode"):
        value = [f"{key}={_text(item)}" for key, item in value.items()]
    return _as_content(value, declared) or ",".join(_items(value))


def _pairs(name: str, value: Any, declared: dict) -> Pairs:
    if (content := _as_content(value, declared)) is not None:
        return [(name, content)]
    style = declared.get("style", "form")
    if style == "deepObject":
        return list(_bracketed(name, value))
    if not isinstance(value, dict | list):
        return [(name, _text(value))]
    if declared.get("explode", style in ("form", "cookie")):
        if isinstance(value, dict):
            return [(key, _text(item)) for key, item in value.items()]
        return [(name, item) for item in _items(value)]
    if not value:
        return []
    if style not in SEPARATORS:
        return [(name, _items(value))]
    # These separators are percent-encoded, so nothing tells them from the same sign in an item.
    if any(SEPARATORS[style] in item for item in _items(value)):
        raise UnwritableError(HOLDS_SEPARATOR)
    return [(name, SEPARATORS[style].join(_items(value)))]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        yield name, _text(value)
        return
    for key, item in value.items():
        yield from _bracketed(f"{name}[{key}]", item)


def _normal(path: str) -> list[str]:
    """Decodes a path, and keeps apart the delimiters that were written bare."""
    return [unquote(piece) for piece in re.split("([/,;=])", path)]


def _split(text: str, separator: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in text.split(separator) if pair)
    return [(unquote_plus(name), value) for name, _, value in pairs]


def _parts(content_type: str, body: bytes) -> Iterator[tuple[str, bytes]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode()
    for part in email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts():
        yield part.get_param("name", header="content-disposition"), part.get_payload(decode=True)


def _compare(location: str, sent: list[tuple[str, Any]], expected: Pairs) -> None:
    """The order of names is free, and the order of one name's values is not."""
    sent, expected = (sorted(pairs, key=lambda pair: pair[0]) for pairs in (sent, expected))
    for index in range(max(len(sent), len(expected))):
        one, wanted = sent[index : index + 1], expected[index : index + 1]
        if not (one and wanted and one[0][0] == wanted[0][0]) or not _fits(
            location, one[0][1], wanted[0][1]
        ):
            raise MismatchError(f"wrong {location}", f"{one}, not {wanted}")


def _fits(location: str, sent: str | bytes, expected: Written) -> bool:
    if isinstance(expected, bytes):
        return sent == expected
    decode = {"query": unquote_plus, "form": unquote_plus, "cookie": unquote}.get(location, str)
    text = sent.decode(errors="replace") if isinstance(sent, bytes) else sent
    if isinstance(expected, list):
        return [decode(item) for item in text.split(",")] == expected
    if isinstance(expected, str):
        return decode(text) == expected
    try:
        # As text, because Python holds `1`, `1.0` and `true` to be equal.
        return _canonical(json.loads(decode(text))) == _canonical(expected.value)
    except ValueError:
        return False


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
