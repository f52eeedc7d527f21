"""Requests of MCP 2026-07-28. In a template, NUMBER stands for the number of the call."""

from dataclasses import dataclass

from harness.agent import MODERN
from harness.bare_client import META
from rig.records import compact


@dataclass(frozen=True)
class Message:
    headers: dict[str, str]
    body: str


def _message(method: str, headers: dict[str, str], **params: object) -> Message:
    headers = headers | {
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": method,
    }
    body = {"jsonrpc": "2.0", "id": "call-NUMBER", "method": method}
    text = compact(body | {"params": params | {"_meta": META}})
    return Message(headers, text.replace('"NUMBER"', "NUMBER"))


def _call(tool: str, **arguments: object) -> Message:
    return _message("tools/call", {"Mcp-Name": tool}, name=tool, arguments=arguments)


LIST = _message("tools/list", {})
READ = _call("get_record0", id="NUMBER")
WRITE = _call("add_note0", id="NUMBER", text="Note NUMBER")
