"""HTTP/2, mutual TLS and tunnels: what surely was not sent is told from what may have been."""

import pytest

from servers import secure

TRUST = {"ca": "ca.pem"}
IDENTITY = {"certificate": "client.pem", "key": "client.key"}


@pytest.fixture
def api(strait):
    with secure.start(strait.folder) as api:
        yield api


@pytest.fixture
def agent_with(strait, notes_api, api):
    def agent_with(tls: dict, **upstream_keys):
        path = notes_api.select(strait)
        with strait.editing(path) as selection:
            selection["upstream"] |= {"url": api.url, "tls": tls, **upstream_keys}
        return strait.agent(path)

    return agent_with


def test_only_a_stream_that_the_api_refused_is_sent_again(agent_with, api):
    with agent_with(TRUST | IDENTITY) as agent:
        assert agent.data("create_note", text="plain") == {"id": 2, "text": "plain"}
        assert agent.data("create_note", text="REFUSED_STREAM")["id"] == 2
        assert agent.error_code("create_note", text="INTERNAL_ERROR") == "outcome_unknown"
    assert api.texts() == ["plain", "REFUSED_STREAM", "REFUSED_STREAM", "INTERNAL_ERROR"]


def test_a_write_that_is_refused_each_time_is_known_not_to_have_happened(agent_with, api):
    with agent_with(TRUST | IDENTITY) as agent:
        assert agent.error_code("create_note", text="ALWAYS_REFUSED") == "upstream_unavailable"
    assert api.texts() == ["ALWAYS_REFUSED"] * 3


def test_goaway_sends_again_only_what_the_api_did_not_take(agent_with, api):
    with agent_with(TRUST | IDENTITY, retries=0) as agent:
        assert agent.data("list_notes", tag="plain") == []
        assert agent.data("list_notes", tag="GOAWAY_BEFORE") == []
        assert agent.error_code("create_note", text="GOAWAY_AFTER") == "outcome_unknown"
    assert api.texts() == ["plain", "GOAWAY_BEFORE", "GOAWAY_BEFORE", "GOAWAY_AFTER"]


def test_a_download_that_its_host_refused_is_sent_again(strait, notes_api, api):
    path = notes_api.select(strait)
    with strait.editing(path) as selection:
        selection["upstream"] |= {"url": api.url, "tls": TRUST | IDENTITY, "retries": 0}
        selection["tools"]["list_notes"]["redirects"] = ["127.0.0.1"]
    with strait.agent(path) as agent:
        assert agent.data("list_notes", tag="REDIRECT") == []
    assert api.texts() == ["REDIRECT", "REFUSED_STREAM", "REFUSED_STREAM"]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(("password", "exempt"), [("p%40ss", ""), ("p@ss", "shop.example")])
def test_a_proxy_gets_its_password_and_the_api_does_not(
    strait, agent_with, api, scheme, password, exempt
):
    with secure.start_proxy(strait.folder, scheme) as proxy:
        address = proxy.url.replace("://", f"://ann:{password}@")
        strait.env |= {"HTTPS_PROXY": address, "NO_PROXY": exempt}
        with agent_with(TRUST | IDENTITY) as agent:
            assert agent.data("list_notes", tag="first") == []
            assert agent.data("list_notes", tag="second") == []
            assert agent.data("create_note", text="third")["id"] == 2
        # The reads share a tunnel, and the write has its own.
        assert proxy.texts() == [f"CONNECT {api.url.removeprefix('https://')}"] * 2
    assert api.texts() == ["first", "second", "third"]


def test_a_write_that_the_proxy_refuses_is_known_not_to_have_happened(strait, agent_with, api):
    with secure.start_proxy(strait.folder, "http") as proxy:
        strait.env |= {"HTTPS_PROXY": proxy.url.replace("://", "://ann:wrong@")}
        with agent_with(TRUST | IDENTITY) as agent:
            error = agent.call("create_note", text="plain")["error"]
    assert (error["code"], error["retryable"]) == ("upstream_unavailable", False)
    assert "the proxy wants another user or password" in error["message"]
    assert api.texts() == []


def test_doctor_names_the_proxy_and_not_its_password(strait, notes_api, api):
    path = notes_api.select(strait)
    with strait.editing(path) as selection:
        selection["upstream"] |= {"url": api.url, "tls": TRUST | IDENTITY}
    with secure.start_proxy(strait.folder, "http") as proxy:
        address = proxy.url.removeprefix("http://")
        strait.env |= {"HTTPS_PROXY": f"http://ann:mistyped@{address}"}
        refused = strait.fail("doctor", path)
    stopped = strait.fail("doctor", path)
    assert (
        f"failed  tls: {api.url.removeprefix('https://')}, through the proxy {address}" in refused
    )
    assert f"failed  connection: the proxy {address}" in stopped
    assert "mistyped" not in refused + stopped


def test_a_document_behind_a_client_certificate_is_not_fetched(strait, api):
    # Over HTTP/2 the server's alert can be lost, and with it the advice.
    assert "cannot fetch the document" in strait.fail("init", api.url, "--ca=ca.pem")
    assert api.texts() == []


def test_a_write_to_an_unknown_authority_is_known_not_to_have_happened(agent_with, api):
    with agent_with(IDENTITY) as agent:
        assert agent.error_code("create_note", text="plain") == "upstream_unavailable"
    assert api.texts() == []


def test_a_write_without_a_certificate_does_not_reach_the_api(agent_with, api):
    # TLS 1.3 refuses a client after the handshake. If the connection closes before that alert is
    # read, Strait cannot tell whether the request arrived.
    with agent_with(TRUST) as agent:
        code = agent.error_code("create_note", text="plain")
    assert code in ("upstream_unavailable", "outcome_unknown")
    assert api.texts() == []
