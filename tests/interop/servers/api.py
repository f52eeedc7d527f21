"""A direct line to a running API."""

from dataclasses import dataclass, field
from typing import Any

import httpx2

from harness import process

PAGE_CAP = 50
"""Each server gives at most this many records a page, whatever it is asked for."""
RECORDS_TO_PAGE = 127
LIMITS = [[20], [100], [7, 100, 3], [64, 11]]
"""Below the cap, above it, and changing from call to call."""


@dataclass
class Api:
    origin: str
    base_path: str
    document_path: str
    secrets: dict[str, str] = field(default_factory=dict)
    """The password or token of each user."""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return self.origin + self.base_path

    @property
    def document_url(self) -> str:
        return self.origin + self.document_path

    def request(self, method: str, path: str, body: Any = None) -> httpx2.Response:
        return process.HTTP.request(method, self.url + path, json=body, headers=self.headers)

    def send(self, method: str, path: str, body: Any = None) -> Any:
        """Returns the JSON answer to a request that must succeed."""
        response = self.request(method, path, body)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path: str) -> Any:
        return self.send("GET", path)
