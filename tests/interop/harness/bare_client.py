"""Tool calls as plain JSON-RPC lines, for runs of thousands, where a client's own checks drag."""

import json
import select
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from harness.agent import MODERN, Launch, ProtocolError

ANSWER_SECONDS = 120
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
}

Call = Callable[[str, dict], dict]
"""Takes a tool's name and its arguments, and returns the envelope."""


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
            params = {"name": name, "arguments": arguments, "_meta": META}
            request = {"jsonrpc": "2.0", "id": next(ids), "method": "tools/call", "params": params}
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
