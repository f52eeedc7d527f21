"""An `Agent` on the official TypeScript clients, which `typescript_client.mjs` drives."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from harness.agent import MODERN, Agent, Launch, Person, ProtocolError
from harness.node import node_script


@contextmanager
def typescript_agent(
    package: str, server: Launch | str, era: str, person: Person | None = None
) -> Iterator[Agent]:
    """`package` is `client` or `sdk`, under `@modelcontextprotocol`."""
    settings = {
        "package": package,
        "server": asdict(server) if isinstance(server, Launch) else server,
        "mode": "auto" if era == MODERN else "legacy",
        "capabilities": {"elicitation": {"form": {}}} if person else {},
    }
    with (
        node_script(Path(__file__).with_suffix(".mjs")) as (command, env),
        subprocess.Popen(
            [*command, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            encoding="utf-8",
        ) as node,
    ):

        def receive() -> dict:
            line = node.stdout.readline()
            assert line, "the client has exited; see its standard error"
            return json.loads(line)

        def exchange(message: dict) -> dict:
            print(json.dumps(message), file=node.stdin, flush=True)
            return receive()

        def call_tool(name: str, arguments: dict) -> dict:
            reply = exchange({"name": name, "arguments": arguments})
            while "question" in reply:
                reply = exchange(person.answer(reply["question"]))
            if "thrown" in reply:
                raise ProtocolError(**reply["thrown"])
            return reply["result"]

        connected = receive()
        yield Agent(connected["protocolVersion"], connected["tools"], call_tool)
    assert node.returncode == 0
