"""Two servers behind nginx, which share only a PostgreSQL, in front of a real Gitea."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from harness.agent import Person
from harness.bare_client import post_call
from harness.process import at_once
from harness.python_client import python_agent
from servers import nginx, postgres
from servers.gitea import ISSUES

CALLS = 40


@pytest.fixture
def store():
    with postgres.start() as url:
        yield f"--store={url}"


@pytest.fixture
def balancer(strait, gitea_page, store, tmp_path):
    with strait.editing(gitea_page.selection) as selection:
        selection["tools"]["close_issue"]["confirm"] = True

    def serve(name: str) -> str:
        machine = replace(strait, env=strait.env | {"XDG_STATE_HOME": str(tmp_path / name)})
        return servers.enter_context(machine.over_http(gitea_page.selection, store))

    with ExitStack() as servers:
        # Starting together, both find an empty database, and must agree on its tables and key.
        urls = at_once(serve, ["first", "second"])
        yield servers.enter_context(nginx.start(tmp_path, urls))


@pytest.fixture
def state(gitea_api, gitea_page):
    """Files an issue, and gives a way to read its state."""
    gitea_api.send("POST", ISSUES, {"title": "Mended"})
    return lambda: gitea_api.get(f"{ISSUES}/1")["state"]


def assert_two_servers_took_turns(balancer):
    first, second = balancer.servers_called()
    assert first != second


@pytest.mark.parametrize("key", [{}, {"idempotency_key": "one"}], ids=["unkeyed", "keyed"])
def test_equal_calls_at_once_file_one_issue(balancer, gitea_api, key):
    def call(_=None) -> dict:
        answer = post_call(balancer.url, "create_issue", {"title": "Only once", **key})
        return answer.json()["result"]["structuredContent"]

    envelopes = at_once(call, range(CALLS))
    assert len(set(balancer.servers_called())) == 2
    assert {one["error"]["code"] for one in envelopes if "error" in one} <= {"in_progress"}

    done = [one for one in (*envelopes, call(), call()) if "error" not in one]
    [held] = gitea_api.get(ISSUES)
    [original] = [one for one in done if not one["meta"].get("replayed")]
    assert len(done) >= 3
    for one in done:
        assert one["data"] == {"number": held["number"], "html_url": held["html_url"]}
        assert one["meta"]["write_id"] == original["meta"]["write_id"]


def test_a_question_from_one_server_is_answered_to_the_other(balancer, state):
    person = Person()
    with python_agent(balancer.url, person=person) as agent:
        agent.data("close_issue", number=1)

    assert_two_servers_took_turns(balancer)
    assert (len(person.questions), state()) == (1, "closed")


def test_an_approval_asked_of_one_server_is_used_on_the_other(strait, balancer, store, state):
    with python_agent(balancer.url) as agent:
        pending = agent.call("close_issue", number=1)["error"]["details"]["approval_id"]
        strait.at_terminal("approve", pending, store, answer="y")
        assert state() == "open"
        agent.data("close_issue", number=1)

    assert_two_servers_took_turns(balancer)
    assert state() == "closed"


def test_a_cursor_from_one_server_works_on_the_other(balancer, gitea_api):
    for title in ("Older", "Newer"):
        gitea_api.send("POST", ISSUES, {"title": title})
    with python_agent(balancer.url) as agent:
        listed = agent.whole_list("list_issues", [1])

    assert sorted(issue["title"] for issue in listed) == ["Newer", "Older"]
    assert len(set(balancer.servers_called())) == 2
