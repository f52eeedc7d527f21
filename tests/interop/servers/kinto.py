"""Kinto in memory, with the accounts `admin` and `alice`."""

from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import process
from harness.paths import installed
from servers.api import PAGE_CAP, Api

PASSWORDS = {"admin": "admin-test-password", "alice": "alice-test-password"}


@contextmanager
def start(home: Path) -> Iterator[Api]:
    kinto = installed("kinto", "bin/kinto")
    port = process.free_port()
    api = Api(f"http://127.0.0.1:{port}", "/v1", "/v1/__api__", secrets=PASSWORDS)
    options = {"env": process.environment(home, KINTO_PAGINATE_BY=str(PAGE_CAP)), "cwd": home}

    config = f"--ini={home / 'kinto.ini'}"
    backends = ["--backend=memory", "--cache-backend=memory"]
    process.run([kinto, "init", config, *backends, "--host=127.0.0.1"], **options)
    with process.server([kinto, "start", config, f"--port={port}"], **options) as server:
        server.wait_for_url(f"{api.url}/")
        for user, password in PASSWORDS.items():
            api.send("PUT", f"/accounts/{user}", {"data": {"password": password}})
        credentials = b64encode(f"admin:{PASSWORDS['admin']}".encode()).decode()
        api.headers["Authorization"] = f"Basic {credentials}"
        yield api
