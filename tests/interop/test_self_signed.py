"""An API whose certificate comes from `openssl req -x509`, which marks it as an authority."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import process
from servers import notes

COMMON_NAME_ONLY = ["-subj", "/CN=localhost"]
NAMES = ["-subj", "/CN=Notes", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]


@pytest.fixture
def certificate(strait):
    def certificate(name: str, flags: list[str]) -> Path:
        path = strait.folder / f"{name}.pem"
        files = ["-out", path, "-keyout", path.with_suffix(".key")]
        process.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *flags])
        assert "CA:TRUE" in process.run(["openssl", "x509", "-in", path, "-noout", "-text"])
        return path

    return certificate


def notes_with(certificate: Path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return notes.start(tls)


@pytest.fixture
def connected(strait):
    @contextmanager
    def connected(host: str, served: Path, trusted: Path | None):
        with notes_with(served) as api:
            path = api.select(strait)
            with strait.editing(path) as selection:
                selection["upstream"]["url"] = f"https://{host}:{api.server_port}"
                if trusted:
                    selection["upstream"]["tls"] = {"ca": trusted.name}
            with strait.agent(path) as agent:
                yield agent, api

    return connected


def refusal(agent, api) -> str:
    """The message of a write that must fail before it is sent."""
    error = agent.call("create_note", text="Call Ann")["error"]
    assert api.requests == []
    assert (error["code"], error["retryable"]) == ("upstream_unavailable", False), error
    assert "tls.ca" in error["message"]
    return error["message"]


@pytest.mark.parametrize(
    ("flags", "host"),
    [(NAMES, "localhost"), (NAMES, "127.0.0.1"), (COMMON_NAME_ONLY, "localhost")],
    ids=["name", "address", "common name"],
)
def test_the_certificate_in_tls_ca_is_trusted(certificate, connected, flags, host):
    own = certificate("api", flags)
    with connected(host, served=own, trusted=own) as (agent, api):
        assert agent.data("get_note", id=1) == notes.NOTE
    assert api.requests == [notes.Request("GET /notes/1")]


@pytest.mark.parametrize(
    "flags",
    [
        ["-subj", "/CN=other.test"],
        # The common name counts only where there is no other.
        [*COMMON_NAME_ONLY, "-addext", "subjectAltName=DNS:other.test"],
    ],
    ids=["common name", "name"],
)
def test_it_is_refused_for_another_host(certificate, connected, flags):
    own = certificate("api", flags)
    with connected("localhost", served=own, trusted=own) as (agent, api):
        assert "for another host; put a name that it has in `upstream.url`" in refusal(agent, api)


@pytest.mark.parametrize("flags", [NAMES, COMMON_NAME_ONLY], ids=["name", "common name"])
def test_another_certificate_of_the_same_name_is_refused(certificate, connected, flags):
    served, trusted = certificate("api", flags), certificate("other", flags)
    with connected("localhost", served, trusted) as (agent, api):
        assert "in other.pem; name the right PEM file" in refusal(agent, api)


def test_it_is_refused_without_tls_ca(certificate, connected):
    with connected("localhost", certificate("api", NAMES), trusted=None) as (agent, api):
        assert "name its PEM file" in refusal(agent, api)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_init_with_ca_trusts_it_for_the_document_and_for_calls(strait, certificate, is_absolute):
    own = certificate("api", NAMES)
    with notes_with(own) as api:
        url = f"https://localhost:{api.server_port}"
        init = ["init", f"{url}/openapi.json", "--name=notes", f"--url={url}", "--reads"]
        assert "--ca FILE" in strait.fail(*init)
        assert "in other.pem" in strait.fail(*init, f"--ca={certificate('other', NAMES)}")
        assert "--ca: api.key holds no PEM certificate" in strait.fail(*init, "--ca=api.key")
        assert "--ca: /dev/null is not a file" in strait.fail(*init, "--ca=/dev/null")
        assert api.requests == []

        strait.env |= {"NOTES_TOKEN": notes.TOKEN}
        strait.run(*init, f"--ca={own if is_absolute else own.name}")
        strait.run("check", "selections/notes.yaml", "--live")
        strait.run("update", "selections/notes.yaml", "--dry-run")
        with strait.agent("selections/notes.yaml") as agent:
            assert agent.data("get_note", id=1)["text"] == notes.NOTE["text"]
    lines = [request.line for request in api.requests]
    assert lines == ["GET /openapi.json"] * 3 + ["GET /notes/1"]


def test_a_public_document_is_fetched_where_tls_ca_is_absent(strait, notes_api):
    path = notes_api.select(strait)
    with strait.editing(path) as selection:
        selection["spec"]["url"] = f"{strait.env['NOTES_URL']}/openapi.json"
        selection["upstream"]["tls"] = {"ca": "only-on-the-server.pem"}
    strait.run("check", path, "--live")
    assert [request.line for request in notes_api.requests] == ["GET /openapi.json"]


def refuse_after_the_request(client: socket.socket, tls: ssl.SSLContext) -> None:
    """Refuses as a distant TLS 1.3 server does. hyper drops an alert that comes any earlier."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    server = tls.wrap_bio(incoming, outgoing, server_side=True)

    def take_record() -> int:
        head = client.recv(5, socket.MSG_WAITALL)
        assert head, "the client has left"
        return incoming.write(head + client.recv(int.from_bytes(head[3:]), socket.MSG_WAITALL))

    take_record()
    with pytest.raises(ssl.SSLWantReadError):
        server.do_handshake()
    client.sendall(outgoing.read())
    # The rest of the handshake has shorter records than the request.
    while take_record() < 140:
        pass
    with pytest.raises(ssl.SSLError, match="did not return a certificate"):
        server.do_handshake()
    client.sendall(outgoing.read())


def test_a_server_that_asks_for_a_client_certificate_gets_advice(strait, certificate):
    own = certificate("api", NAMES)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own, own.with_suffix(".key"))
    tls.load_verify_locations(own)
    tls.verify_mode = ssl.CERT_REQUIRED
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/openapi.json"
        output = pool.submit(strait.fail, "init", url, "--ca=api.pem")
        with listener.accept()[0] as client:
            refuse_after_the_request(client, tls)
            assert "download the document yourself" in output.result()
