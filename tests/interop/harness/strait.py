"""The binary under test, run in a user's folder."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import process
from harness.agent import Agent, Launch
from harness.python_client import python_agent

ENDPOINT = re.compile(r"http://127\.0\.0\.1:\d+/mcp")


@dataclass
class Strait:
    binary: Path
    folder: Path
    env: dict[str, str]

    @classmethod
    def in_empty_folder(cls, binary: Path, home: Path) -> "Strait":
        folder = home / "project"
        folder.mkdir()
        return cls(binary, folder, process.environment(home, XDG_STATE_HOME=str(home / "state")))

    def run(self, *arguments: str) -> str:
        return process.run([self.binary, *arguments], cwd=self.folder, env=self.env)

    def over_stdio(self, selection: str, *flags: str) -> Launch:
        return Launch(str(self.binary), ["serve", selection, *flags], str(self.folder), self.env)

    @contextmanager
    def over_http(self, selection: str) -> Iterator[str]:
        """Serves on a port of Strait's choosing, and yields the URL that it announces."""
        command = [self.binary, "serve", selection, "--http", "127.0.0.1:0"]
        with process.server(command, cwd=self.folder, env=self.env) as server:
            yield server.wait_for(lambda: ENDPOINT.search(server.log.read_text())).group()

    def agent(self, selection: str) -> AbstractContextManager[Agent]:
        """The official Python client, over stdio."""
        return python_agent(self.over_stdio(selection))
