"""A Starlette app, which decodes `%2F` before it routes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from harness import process

OPERATIONS = {
    "getOrder": "/orders/{id}",
    "getCard": "/orders/{id}/card",
    "getFile": "/files/{id:path}",
}


def document() -> dict:
    parameter = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
    answers = {"200": {"description": "Found.", "content": {"application/json": {}}}}
    paths = {
        path.replace(":path", ""): {
            "get": {"operationId": name, "parameters": [parameter], "responses": answers}
        }
        for name, path in OPERATIONS.items()
    }
    return {"openapi": "3.0.3", "info": {"title": "Orders", "version": "1"}, "paths": paths}


def app() -> Starlette:
    def route(name: str, path: str) -> Route:
        def answer(request: Request) -> JSONResponse:
            return JSONResponse({"operation": name, **request.path_params})

        return Route(path, answer)

    routes = [route(name, path) for name, path in OPERATIONS.items()]
    return Starlette(routes=[*routes, Route("/openapi.json", lambda _: JSONResponse(document()))])


@contextmanager
def start() -> Iterator[str]:
    port = process.free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", f"{__name__}:app", f"--port={port}"]
    with process.server(command, cwd=Path(__file__).parents[1]) as server:
        server.wait_for_url(f"http://127.0.0.1:{port}/openapi.json")
        yield f"http://127.0.0.1:{port}"
