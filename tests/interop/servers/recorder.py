"""An API that takes any request, keeps it as it arrived, and answers with what it was given."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: list[tuple[str, str]]
    """With their names in lower case."""
    body: bytes

    def header(self, name: str) -> str:
        return dict(self.headers).get(name, "")


class Recorder(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.json = b""
        """The body of every answer. Without one, the status is 204."""

    def take(self) -> list[Request]:
        taken, self.requests = self.requests, []
        return taken


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name: str) -> Callable[[], None]:
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def answer(self) -> None:
        headers = [(name.lower(), value) for name, value in self.headers.items()]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        target = self.requestline.split(" ")[1]
        self.server.requests.append(Request(self.command, target, headers, body))
        self.send_response_only(200 if self.server.json else 204)
        if self.server.json:
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(self.server.json)))
        self.end_headers()
        self.wfile.write(self.server.json)


@contextmanager
def start() -> Iterator[Recorder]:
    with Recorder() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
