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


@pytest.mark.parametrize("tls", [TRUST, IDENTITY], ids=["no certificate", "unknown authority"])
def test_a_write_that_tls_stopped_is_known_not_to_have_happened(agent_with, api, tls):
    with agent_with(tls) as agent:
        assert agent.error_code("create_note", text="plain") == "upstream_unavailable"
    assert api.texts() == []
