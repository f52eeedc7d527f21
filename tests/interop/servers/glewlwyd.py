"""Glewlwyd, whose issuer has a path and answers only OpenID Connect's form of discovery."""

import gzip
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness import process
from harness.paths import debian_libraries, installed
from servers.issuer import CLIENT_ID, CLIENT_SECRET, SCOPES, Issuer

CONFIG = """\
bind_address = "127.0.0.1"
port = {port}
external_url = "http://127.0.0.1:{port}"
login_url = "login.html"
api_prefix = "api"
cookie_secure = 0
log_mode = "console"
user_module_path = "{modules}/user"
user_middleware_module_path = "{modules}/user_middleware"
client_module_path = "{modules}/client"
user_auth_scheme_module_path = "{modules}/scheme"
plugin_module_path = "{modules}/plugin"
database = {{ type = "sqlite3"; path = "{database}" }}
"""
# The account that Glewlwyd's own schema creates in the new database.
FIRST_LOGIN = {"username": "admin", "password": "password"}


@contextmanager
def start(home: Path, resources: list[str]) -> Iterator[Issuer]:
    port, database, config = process.free_port(), home / "glewlwyd.db", home / "glewlwyd.conf"
    schema = installed("glewlwyd", "usr/share/doc/glewlwyd/database/init.sqlite3.sql.gz")
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(gzip.decompress(schema.read_bytes()).decode())
    modules = installed("glewlwyd", "usr/lib/glewlwyd")
    config.write_text(CONFIG.format(port=port, modules=modules, database=database))

    origin = f"http://127.0.0.1:{port}"
    issuer = Issuer(f"{origin}/api/oidc")
    command = [installed("glewlwyd", "usr/bin/glewlwyd"), "-c", config]
    env = process.environment(home, **debian_libraries(installed("glewlwyd", "usr")))
    with process.server(command, env=env) as server:
        server.wait_for_url(f"{origin}/config")
        with httpx2.Client(base_url=f"{origin}/api", trust_env=False, timeout=60) as admin:
            for path, body in _set_up(issuer, resources):
                admin.post(path, json=body).raise_for_status()
        yield issuer


def _set_up(issuer: Issuer, resources: list[str]) -> Iterator[tuple[str, dict]]:
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    parameters = {
        "iss": issuer.url,
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": private.decode(),
        "cert": public.decode(),
        "jwks-show": True,
        "allow-non-oidc": True,
        "auth-type-client-enabled": True,
        "auth-type-id-token-enabled": True,
        "subject-type": "public",
        "resource-allowed": True,
        "resource-scope": dict.fromkeys(SCOPES.split(), resources),
        "resource-scope-and-client-property": False,
    }
    client = {
        "client_id": CLIENT_ID,
        "password": CLIENT_SECRET,
        "confidential": True,
        "enabled": True,
        "scope": SCOPES.split(),
        "authorization_type": ["client_credentials"],
        "token_endpoint_auth_method": ["client_secret_basic"],
    }
    yield "/auth/", FIRST_LOGIN
    for scope in SCOPES.split():
        yield "/scope/", {"name": scope, "password_required": False, "scheme": {}}
    yield "/mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters}
    yield "/client/", client
