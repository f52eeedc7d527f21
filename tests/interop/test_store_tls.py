"""The certificate of a PostgreSQL store is checked wherever libpq would check it."""

import json
import shutil
import subprocess

import pytest

from servers import postgres, secure


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The store's URL, the authority that signed its certificate, and another authority."""
    right, wrong = tmp_path_factory.mktemp("right"), tmp_path_factory.mktemp("wrong")
    secure.write_certificates(right)
    secure.write_certificates(wrong)
    with postgres.start(right / "api.pem") as url:
        yield url, right / "ca.pem", wrong / "ca.pem"


@pytest.mark.parametrize("named_in", ["url", "environment", "home"])
def test_a_store_under_another_authority_is_refused(strait, notes_api, store, named_in):
    url, right, wrong = store
    selection = notes_api.select(strait)

    def write(authority) -> subprocess.CompletedProcess:
        address, env = f"{url}?sslmode=require", dict(strait.env)
        if named_in == "url":
            address += f"&sslrootcert={authority}"
        elif named_in == "environment":
            address, env = url, env | {"PGSSLMODE": "require", "PGSSLROOTCERT": str(authority)}
        else:
            folder = strait.folder.parent / ".postgresql"
            folder.mkdir(exist_ok=True)
            shutil.copy(authority, folder / "root.crt")
        note = json.dumps({"text": named_in})
        command = [strait.binary, "call", selection, "create_note", note, "--store", address]
        return subprocess.run(
            command, cwd=strait.folder, env=env, capture_output=True, text=True, check=False
        )

    refused = write(wrong)
    assert (refused.returncode, notes_api.requests) == (1, [])
    assert "certificate" in refused.stderr

    accepted = write(right)
    assert accepted.returncode == 0, accepted.stderr
    assert [request.line for request in notes_api.requests] == ["POST /notes"]


def test_require_alone_encrypts_without_a_check(strait, store):
    assert (
        strait.run("ledger", "--unknown", "--json", f"--store={store[0]}?sslmode=require") == "[]\n"
    )
