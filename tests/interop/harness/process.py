"""Child processes: commands that run to their end, and servers that run for a `with` block."""

import logging
import os
import pwd
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from typing import Any, TypeVar

import httpx2
import pytest

START_SECONDS = 240
STOP_SECONDS = 20
# For a test's own requests. It keeps no cookies and no connections, so tests can share it.
HTTP = httpx2.Client(
    cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    limits=httpx2.Limits(max_keepalive_connections=0),
    timeout=60,
    trust_env=False,
)
# pytest shows these records beside a failure. Outside pytest, nothing does.
SERVER_LOGS = logging.getLogger("servers")
SERVER_LOGS.setLevel(logging.INFO)

Command = Sequence[str | Path]
T = TypeVar("T")


def environment(home: Path, **variables: str) -> dict[str, str]:
    """A bare environment, so that no proxy, credential or `STRAIT_*` flag leaks into a test."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", **variables}


def run(command: Command, **options: Any) -> str:
    """Returns the standard output of a command that must succeed."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options
    )
    if done.returncode != 0:
        line = shlex.join(map(str, command))
        pytest.fail(f"`{line}` exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def at_once(call: Callable[[Any], T], cases: Sequence) -> list[T]:
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(call, cases))


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass
class Server:
    process: subprocess.Popen
    log: Path

    def wait_for(self, probe: Callable[[], T | None]) -> T:
        """Polls until `probe` has a result, and fails with the log if the server gives up."""
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if result := probe():
                return result
            time.sleep(0.1)
        pytest.fail(f"{self.process.args} never became ready\n{self.log.read_text()[-4000:]}")

    def wait_for_url(self, url: str) -> None:
        def answers() -> bool:
            try:
                return HTTP.get(url).is_success
            except httpx2.TransportError:
                return False

        self.wait_for(answers)


@contextmanager
def server(command: Command, **options: Any) -> Iterator[Server]:
    """Runs a server as the leader of a new process group, so that its workers stop with it."""
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **options,
        )
        try:
            yield Server(process, Path(log.name))
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            SERVER_LOGS.info(Path(log.name).read_text(errors="replace")[-4000:])


@dataclass
class Account:
    name: str
    home: Path
    options: dict[str, Any]
    """What `run` and `server` need to act as this account."""


@contextmanager
def unprivileged() -> Iterator[Account]:
    """An account and a folder for a server that refuses to run as root.

    The folder is directly under the system's temporary folder, because `nobody` cannot enter
    pytest's own, and may not be able to enter the checkout.
    """
    as_root = os.geteuid() == 0
    user = pwd.getpwnam("nobody") if as_root else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory(prefix="strait-interop-") as folder:
        options: dict[str, Any] = {"cwd": folder}
        if as_root:
            os.chown(folder, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        yield Account(user.pw_name, Path(folder), options)
