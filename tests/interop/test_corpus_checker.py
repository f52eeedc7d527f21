"""The corpus run proves something only if its checker tells a wrong request from a right one."""

import json
from dataclasses import replace

import pytest

from corpus.document import Document
from corpus.tool import MismatchError, Tool
from corpus.wire import Expected
from servers.recorder import Request

OPERATION = {
    "parameters": [
        {"name": "id", "in": "path"},
        {"name": "hue", "in": "query", "explode": False},
        {"name": "page[size]", "in": "query"},
    ],
    "requestBody": {"content": {"application/json": {"schema": {"required": ["id"]}}}},
}
ARGUMENTS = {"id": "a/b", "hue": ["x", "y,z"], "page_size": 5, "body_id": 1}
TARGET = "/v1/beds/a%2Fb?hue=x,y%2Cz&page%5Bsize%5D=5"
JSON = ("content-type", "application/json")
RIGHT = Request("PUT", TARGET, [JSON], b'{"id": 1}')


@pytest.fixture
def expected(tmp_path):
    file = tmp_path / "api.json"
    file.write_text(json.dumps({"openapi": "3.0.3", "paths": {"/beds/{id}": {"put": OPERATION}}}))
    document = Document(file)
    selection = {"upstream": {"url": "http://127.0.0.1/v1"}, "tools": {"put_bed": {}}}
    properties = {name: {} for name in [*ARGUMENTS, "idempotency_key"]}
    definition = {"name": "put_bed", "inputSchema": {"properties": properties}}
    tool = Tool(document, document.operations()["PUT /beds/{id}"], selection, definition)
    return Expected(tool, tool.values(ARGUMENTS))


def test_the_right_request_passes(expected):
    expected.check(RIGHT)


@pytest.mark.parametrize(
    "change",
    [
        {"method": "POST"},
        {"target": TARGET.replace("%2F", "/")},
        {"target": TARGET.replace("%2C", ",")},
        {"target": TARGET.replace("x,", "x&hue=")},
        {"target": TARGET.replace("=5", "=5.0")},
        {"target": TARGET.replace("page%5Bsize%5D", "page_size")},
        {"target": f"{TARGET}&admin=true"},
        {"headers": [JSON, ("x-admin", "true")]},
        {"headers": [("content-type", "text/plain")]},
        {"body": b'{"id": true}'},
        {"body": b'{"body_id": 1}'},
        {"body": b""},
    ],
    ids=str,
)
def test_a_wrong_request_fails(expected, change):
    with pytest.raises(MismatchError):
        expected.check(replace(RIGHT, **change))
