"""The binary under test, run in a user's folder."""

import os
import pty
import re
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness import browser, process
from harness.agent import Agent, Launch
from harness.python_client import python_agent

ENDPOINT = re.compile(r"http://127\.0\.0\.1:\d+/mcp")
SIGN_IN_PAGE = re.compile(r"^(http://\S+)\n", re.MULTILINE)
AUDIENCE = "https://mcp.example.com/mcp"
"""The public URL of a server that has an issuer. It is only a name: nothing connects to it."""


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

    def fail(self, *arguments: str) -> str:
        """Returns all the output of a command that must exit with 1."""
        command = [self.binary, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 1, done
        return done.stdout + done.stderr

    def at_terminal(self, *arguments: str, answer: str | None = None) -> str:
        """Runs on a pseudo-terminal, types `answer` at the prompt, and returns the output."""
        keyboard, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        shown = b""
        with (
            subprocess.Popen([self.binary, *arguments], cwd=self.folder, env=self.env, **streams),
            os.fdopen(keyboard, "r+b", buffering=0) as screen,
            # Reading fails once the other end has closed.
            suppress(OSError),
        ):
            os.close(terminal)
            while more := screen.read(4096):
                shown += more
                if answer is not None and b"y/N" in shown:
                    screen.write(f"{answer}\n".encode())
                    answer = None
        assert answer is None, f"there was no prompt in {shown!r}"
        return shown.decode()

    @contextmanager
    def editing(self, path: str) -> Iterator[dict]:
        selection = yaml.safe_load((self.folder / path).read_text())
        yield selection
        (self.folder / path).write_text(yaml.safe_dump(selection, sort_keys=False))

    def over_stdio(self, selection: str, *flags: str) -> Launch:
        return Launch(str(self.binary), ["serve", selection, *flags], str(self.folder), self.env)

    @contextmanager
    def over_http(self, selection: str, *flags: str, at: str = "127.0.0.1:0") -> Iterator[str]:
        """Yields the URL that the server announces."""
        command = [self.binary, "serve", selection, "--http", at, *flags]
        with process.server(command, cwd=self.folder, env=self.env) as server:
            yield server.wait_for(lambda: ENDPOINT.search(server.log.read_text())).group()

    def for_callers_of(
        self, issuer: str, selection: str, *flags: str
    ) -> AbstractContextManager[str]:
        return self.over_http(selection, f"--issuer={issuer}", f"--audience={AUDIENCE}", *flags)

    def login(self, selection: str, /, **answers: str) -> None:
        """Runs `strait login`, and fills in the issuer's pages with `answers`."""
        command = [self.binary, "login", selection]
        with process.server(command, cwd=self.folder, env=self.env) as login:
            page = login.wait_for(lambda: SIGN_IN_PAGE.search(login.log.read_text()))
            browser.sign_in(page[1], **answers)
            assert login.process.wait(process.STOP_SECONDS) == 0

    def agent(self, selection: str) -> AbstractContextManager[Agent]:
        """The official Python client, over stdio."""
        return python_agent(self.over_stdio(selection))
