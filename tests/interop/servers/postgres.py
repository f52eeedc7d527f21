"""An empty PostgreSQL, which trusts every local user and is gone afterwards."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import process
from harness.paths import debian_libraries, installed

SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300"]


@contextmanager
def start(certificate: Path | None = None) -> Iterator[str]:
    """Yields the URL of its database, for a superuser. With NAME.pem and NAME.key, it has TLS."""
    port = process.free_port()
    with process.unprivileged() as account:
        # The account may not reach the folder that the programs came from.
        copy = shutil.copytree(installed("postgres", "usr"), account.home / "usr", symlinks=True)
        [programs] = copy.glob("lib/postgresql/*/bin")
        env = process.environment(account.home, **debian_libraries(copy))
        options = {"env": env, **account.options}

        flags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        process.run([programs / "initdb", "data", *flags, "--no-sync"], **options)
        settings = [f"--{setting}" for setting in (*SETTINGS, f"port={port}")]
        if certificate:
            for suffix, name in ((".pem", "server.crt"), (".key", "server.key")):
                given = account.home / "data" / name
                given.write_bytes(certificate.with_suffix(suffix).read_bytes())
                given.chmod(0o600)
                shutil.chown(given, account.name)
            settings.append("--ssl=on")
        command = [programs / "postgres", "-D", "data", *settings]
        with process.server(command, **options) as server:
            server.wait_for(lambda: "ready to accept connections" in server.log.read_text())
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
