"""The notes API behind HTTP/2 and mutual TLS, with an authority of its own, and a proxy."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness import process
from harness.node import node_script


@dataclass
class Secure:
    url: str
    log: Path

    def texts(self) -> list[str]:
        """The text of each request that got past TLS."""
        return re.findall(r"^request: (.*)", self.log.read_text(), re.MULTILINE)


def write_certificates(folder: Path) -> None:
    """NAME.pem and NAME.key, for `ca` and for the `api` and `client` that it signs."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "api", "client")}
    names = {name: x509.Name.from_rfc4514_string(f"CN={name}") for name in keys}
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    now, day = datetime.now(UTC), timedelta(days=1)
    for serial, (name, key) in enumerate(keys.items(), 1):
        certificate = (
            x509.CertificateBuilder(
                names["ca"], names[name], key.public_key(), serial, now - day, now + day
            )
            .add_extension(x509.BasicConstraints(ca=name == "ca", path_length=None), critical=True)
            .add_extension(loopback, critical=False)
            .sign(keys["ca"], hashes.SHA256())
        )
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
        secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / f"{name}.key").write_bytes(secret)


def start(folder: Path) -> AbstractContextManager[Secure]:
    write_certificates(folder)
    return _run("api.mjs", folder)


def start_proxy(folder: Path, scheme: str) -> AbstractContextManager[Secure]:
    """It has the certificate of the API that was started in `folder`."""
    return _run("proxy.mjs", folder, scheme)


@contextmanager
def _run(script: str, *arguments: str | Path) -> Iterator[Secure]:
    with (
        node_script(Path(__file__).with_name(script)) as (command, env),
        process.server([*command, *arguments], env=env) as server,
    ):
        url = server.wait_for(lambda: re.search(r"https?://\S+(?=\n)", server.log.read_text()))
        yield Secure(url.group(), server.log)
