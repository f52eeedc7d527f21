"""A mock API that records every request, for tests of the MCP side."""

import hashlib
import json
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml

from harness.strait import Strait

DOCUMENT = Path(__file__).with_name("openapi.yaml")
TOKEN = "notes-test-token"
# The document does not allow a null tag. Real APIs send such nulls, and clients must take them.
NOTE = {"id": 1, "text": "Buy milk", "tag": None}


@dataclass
class Request:
    line: str
    body: Any = None
    authorization: str | None = f"Bearer {TOKEN}"
    traceparent: str | None = field(default=None, compare=False)


class Notes(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests: list[Request] = []
        self.seconds_to_answer = 0.0

    def select(self, strait: Strait) -> str:
        """Gives `strait` a selection for this API, and returns its path."""
        document = DOCUMENT.read_bytes()
        selection = DOCUMENT.with_name("selection.yaml").read_text()
        pinned = selection.replace("DOCUMENT_HASH", hashlib.sha256(document).hexdigest())
        (strait.folder / "openapi.yaml").write_bytes(document)
        (strait.folder / "notes.yaml").write_text(pinned)
        strait.env |= {"NOTES_URL": f"http://127.0.0.1:{self.server_port}", "NOTES_TOKEN": TOKEN}
        return "notes.yaml"


class _Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        line = f"{self.command} {self.path}"
        headers = self.headers["Authorization"], self.headers["traceparent"]
        self.server.requests.append(Request(line, body, *headers))
        time.sleep(self.server.seconds_to_answer)

        match line.partition("?")[0]:
            case "GET /notes":
                status, answer = 200, [NOTE]
            case "GET /notes/1":
                status, answer = 200, NOTE
            case "POST /notes":
                status, answer = 201, {"id": 2, **body}
            case "GET /openapi.json":
                status, answer = 200, yaml.safe_load(DOCUMENT.read_text())
            case _:
                status, answer = 404, {"message": "No such note."}

        encoded = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_DELETE = answer


@contextmanager
def start(tls: ssl.SSLContext | None = None) -> Iterator[Notes]:
    with Notes() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
