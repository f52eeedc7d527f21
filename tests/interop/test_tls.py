"""Writes over HTTP/2 and mutual TLS: what surely was not sent is told from what may have been."""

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
    def agent_with(tls: dict):
        path = notes_api.select(strait)
        with strait.editing(path) as selection:
            selection["upstream"] |= {"url": api.url, "tls": tls}
        return strait.agent(path)

    return agent_with


def test_only_a_stream_that_the_api_refused_is_sent_again(agent_with, api):
    with agent_with(TRUST | IDENTITY) as agent:
        assert agent.data("create_note", text="plain") == {"id": 2, "text": "plain"}
        assert agent.data("create_note", text="REFUSED_STREAM")["id"] == 2
        assert agent.error_code("create_note", text="INTERNAL_ERROR") == "outcome_unknown"
    assert api.texts() == ["plain", "REFUSED_STREAM", "REFUSED_STREAM", "INTERNAL_ERROR"]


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
