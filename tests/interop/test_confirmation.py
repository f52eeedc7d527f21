"""A write that needs a person's agreement: through each official client, and at a terminal."""

import subprocess

import pytest

from harness.agent import Person
from harness.clients import CLIENTS
from servers.notes import Request

every_client = pytest.mark.parametrize("client", CLIENTS, ids=str)
SENT = [Request("POST /notes", {"text": "Sell the house"})]


@pytest.fixture
def selection(strait, notes_api):
    path = notes_api.select(strait)
    with strait.editing(path) as selection:
        selection["tools"]["create_note"]["confirm"] = True
    return path


def approval_id(agent, text: str) -> str:
    error = agent.call("create_note", text=text)["error"]
    assert error["code"] == "confirmation_required"
    return error["details"]["approval_id"]


@every_client
def test_a_write_goes_once_and_only_after_a_yes(strait, selection, notes_api, client):
    person = Person()
    with client.agent(strait, selection, person) as agent:
        for person.action, person.agrees in (("decline", True), ("accept", False)):
            assert agent.error_code("create_note", text="Sell the house") == "confirmation_declined"
        assert notes_api.requests == []

        person.action, person.agrees = "accept", True
        first, repeat = (agent.call("create_note", text="Sell the house") for _ in range(2))

    assert first["data"] == repeat["data"] == {"id": 2, "text": "Sell the house"}
    assert repeat["meta"]["write_id"] == first["meta"]["write_id"]
    assert repeat["meta"]["replayed"] is True
    assert notes_api.requests == SENT

    assert len(person.questions) == 3
    for question in person.questions:
        assert "create_note" in question["message"]
        assert "Sell the house" in question["message"]
        [field] = question["requestedSchema"]["properties"].values()
        assert field["type"] == "boolean"


@every_client
def test_a_client_that_cannot_ask_is_helped_by_approve(strait, selection, notes_api, client):
    with client.agent(strait, selection) as agent:
        pending = approval_id(agent, "Sell the house")
        assert pending in strait.at_terminal("approve")
        assert "Sell the house" in strait.at_terminal("approve", pending, answer="y")
        assert notes_api.requests == []

        assert approval_id(agent, "Sell the car") != pending
        agent.data("create_note", text="Sell the house")
    assert notes_api.requests == SENT


@pytest.mark.parametrize("answer", ["n", ""])
def test_only_a_yes_at_the_terminal_approves(strait, selection, notes_api, answer):
    with strait.agent(selection) as agent:
        strait.at_terminal("approve", approval_id(agent, "Sell the house"), answer=answer)
        assert agent.error_code("create_note", text="Sell the house").startswith("confirmation_")
    assert notes_api.requests == []


def test_a_piped_yes_does_not_approve(strait, selection, notes_api):
    with strait.agent(selection) as agent:
        command = [strait.binary, "approve", approval_id(agent, "Sell the house")]
        piped = subprocess.run(command, input=b"y\n", env=strait.env, check=False)
        assert piped.returncode != 0
        assert agent.error_code("create_note", text="Sell the house") == "confirmation_required"
    assert notes_api.requests == []


def test_an_argument_cannot_redraw_the_terminal(strait, selection):
    controls = ["\x1b[2J", "\x9b", "\u202e", "\x08"]
    with strait.agent(selection) as agent:
        pending = approval_id(agent, "Harmless" + "".join(controls))
    shown = strait.at_terminal("approve") + strait.at_terminal("approve", pending, answer="n")

    assert "Harmless" in shown
    assert [control for control in controls if control in shown] == []
