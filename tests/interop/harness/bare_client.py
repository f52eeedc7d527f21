"""Tool calls as plain JSON-RPC, for runs of thousands and for a look at HTTP itself."""

import json
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import httpx2

from harness.agent import MODERN, Launch, ProtocolError
from harness.process import HTTP

ANSWER_SECONDS = 120
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}

Call = Callable[[str, dict], dict]
"""Takes a tool's name and its arguments, and returns the envelope."""


def post_call(url: str, name: str, arguments: dict, token: str | None = None) -> httpx2.Response:
    """One call over HTTP, which needs no handshake."""
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    if token:
        headers["Authorization"] = f"Bearer {token}"
    return HTTP.post(url, json=_request(1, name, arguments), headers=headers)


def _request(number: int, name: str, arguments: dict) -> dict:
    params = {"name": name, "arguments": arguments, "_meta": META}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}


@contextmanager
def bare_client(launch: Launch) -> Iterator[Call]:
    ids = count()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [launch.command, *launch.args],
            cwd=launch.cwd,
            env=launch.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            encoding="utf-8",
        ) as server,
    ):

        def call(name: str, arguments: dict) -> dict:
            request = _request(next(ids), name, arguments)
            print(json.dumps(request), file=server.stdin, flush=True)
            answers, _, _ = select.select([server.stdout], [], [], ANSWER_SECONDS)
            if not (answers and (line := server.stdout.readline())):
                log.seek(0)
                raise ConnectionError(f"no answer to {name}\n{log.read()[-4000:].decode()}")
            reply = json.loads(line)
            if "error" in reply:
                raise ProtocolError(reply["error"]["code"], reply["error"]["message"])
            return reply["result"]["structuredContent"]

        try:
            yield call
        finally:
            server.kill()
