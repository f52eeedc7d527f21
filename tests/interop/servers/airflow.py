"""Airflow's API server, with an operator and a viewer. Variables need no scheduler."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import process
from harness.paths import installed
from servers.api import PAGE_CAP, Api

ROLES = {"writer": "op", "reader": "viewer"}
PASSWORD = "airflow-test-password"


@contextmanager
def start(home: Path) -> Iterator[Api]:
    airflow = installed("airflow", "bin/airflow")
    port = process.free_port()
    api = Api(f"http://127.0.0.1:{port}", base_path="", document_path="/openapi.json")

    passwords = home / "passwords.json"
    passwords.write_text(json.dumps(dict.fromkeys(ROLES, PASSWORD)))
    env = process.environment(
        home,
        PATH=f"{airflow.parent}{os.pathsep}{os.environ['PATH']}",
        AIRFLOW_HOME=str(home),
        AIRFLOW__API__BASE_URL=api.origin,
        AIRFLOW__API__MAXIMUM_PAGE_LIMIT=str(PAGE_CAP),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=str(passwords),
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=",".join(map(":".join, ROLES.items())),
    )

    process.run([airflow, "db", "migrate"], env=env, cwd=home)
    command = [airflow, "api-server", "--host=127.0.0.1", f"--port={port}"]
    with process.server(command, env=env, cwd=home) as server:
        server.wait_for_url(f"{api.url}/api/v2/version")
        for user in ROLES:
            login = api.send("POST", "/auth/token", {"username": user, "password": PASSWORD})
            api.secrets[user] = login["access_token"]
        api.headers["Authorization"] = f"Bearer {api.secrets['writer']}"
        yield api
