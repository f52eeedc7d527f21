"""What each official client sees of the same tools."""

import pytest
from jsonschema import Draft202012Validator

from harness.agent import ProtocolError
from harness.clients import CLIENTS
from servers.notes import NOTE, Request


@pytest.fixture(params=CLIENTS, ids=str)
def agent(strait, notes_api, request):
    with request.param.agent(strait, notes_api.select(strait)) as agent:
        yield agent


def test_lists_only_what_is_selected(agent):
    assert set(agent.tools) == {"list_notes", "get_note", "create_note"}
    for tool in agent.tools.values():
        Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["inputSchema"]["additionalProperties"] is False

    assert set(agent.tools["list_notes"]["inputSchema"]["properties"]) == {"tag"}
    assert agent.tools["get_note"]["annotations"]["readOnlyHint"] is True
    assert agent.tools["create_note"]["annotations"]["readOnlyHint"] is False
    assert agent.tool_for("POST /notes") == "create_note"


def test_reads_and_writes(agent, notes_api):
    assert agent.data("list_notes", tag="home") == [NOTE]
    assert agent.data("get_note", id=1) == NOTE
    assert agent.data("create_note", text="Grüße 🌊") == {"id": 2, "text": "Grüße 🌊"}

    assert notes_api.requests == [
        Request("GET /notes?tag=home"),
        Request("GET /notes/1"),
        Request("POST /notes", {"text": "Grüße 🌊"}),
    ]


def test_failures_are_results_that_the_client_takes(agent, notes_api):
    assert agent.error_code("get_note", id=7) == "not_found"
    assert agent.error_code("create_note", text="x" * 81) == "invalid_arguments"
    assert agent.error_code("list_notes", include_private=True) == "invalid_arguments"

    assert notes_api.requests == [Request("GET /notes/7")]


def test_unknown_tool_is_a_protocol_error_that_the_connection_survives(agent, notes_api):
    with pytest.raises(ProtocolError) as refusal:
        agent.call("delete_note", id=1)

    assert refusal.value.code == -32602
    assert agent.data("get_note", id=1) == NOTE
    assert notes_api.requests == [Request("GET /notes/1")]
