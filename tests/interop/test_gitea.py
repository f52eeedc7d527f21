"""The selection in docs/gitea.md, on a real Gitea."""

import json
from itertools import product

import pytest

from servers.api import LIMITS, PAGE_CAP, RECORDS_TO_PAGE
from servers.gitea import ISSUES


@pytest.fixture
def agent(strait, gitea_page):
    with strait.agent(gitea_page.selection) as agent:
        yield agent


def test_an_issue_is_filed_read_and_closed(agent, gitea_api):
    created = agent.data("create_issue", title="Broken link", body='See "À propos" & more')
    [held] = gitea_api.get(ISSUES)
    assert created == {"number": held["number"], "html_url": held["html_url"]}
    assert (held["title"], held["body"]) == ("Broken link", 'See "À propos" & more')

    assert agent.data("get_issue", number=1) == {
        "number": 1,
        "title": "Broken link",
        "body": held["body"],
        "state": "open",
        "closed_at": None,
        "author": "alice",
    }

    assert agent.data("close_issue", number=1) == {"number": 1, "state": "closed"}
    closed = gitea_api.get(f"{ISSUES}/1")
    assert (closed["state"], closed["body"]) == ("closed", held["body"])


def test_the_list_is_filtered_by_state(agent, gitea_api):
    gitea_api.send("POST", ISSUES, {"title": "Still wrong"})
    gitea_api.send("POST", ISSUES, {"title": "Mended", "closed": True})

    assert agent.data("list_issues") == [{"number": 1, "title": "Still wrong", "state": "open"}]
    assert [issue["title"] for issue in agent.data("list_issues", state="closed")] == ["Mended"]
    assert agent.error_code("list_issues", state="bogus") == "invalid_arguments"


def test_every_issue_is_listed_once_by_link_and_by_page(strait, gitea_page, gitea_api):
    for n in range(RECORDS_TO_PAGE):
        gitea_api.send("POST", ISSUES, {"title": f"Issue {n}"})
    assert len(gitea_api.get(f"{ISSUES}?limit=100")) == PAGE_CAP
    held = [
        one["number"] for n in (1, 2, 3) for one in gitea_api.get(f"{ISSUES}?limit=50&page={n}")
    ]
    assert sorted(held) == list(range(1, RECORDS_TO_PAGE + 1))

    counted = {"style": "page", "position": "query.page", "size": "query.limit"}
    totalled = counted | {"total": "header.X-Total-Count"}
    with strait.editing(gitea_page.selection) as selection:
        tools = selection["tools"]
        tools["to_an_empty_page"] = tools["list_issues"] | {"pagination": counted}
        tools["to_the_total"] = tools["list_issues"] | {"pagination": totalled}

    with strait.agent(gitea_page.selection) as agent:
        for tool, limits in product(["list_issues", "to_an_empty_page", "to_the_total"], LIMITS):
            listed = [issue["number"] for issue in agent.whole_list(tool, limits)]
            assert listed == held, (tool, limits)


def test_what_the_selection_leaves_out_cannot_be_set(agent, gitea_api):
    gitea_api.send("POST", ISSUES, {"title": "As filed"})

    assert agent.error_code("close_issue", number=1, title="Rewritten") == "invalid_arguments"
    assert agent.error_code("create_issue", title="Astray", repo="other") == "invalid_arguments"

    [held] = gitea_api.get(f"{ISSUES}?state=all")
    assert (held["title"], held["state"]) == ("As filed", "open")


def test_a_missing_issue_is_not_found(agent):
    assert agent.error_code("get_issue", number=999) == "not_found"


def test_call_files_an_issue_from_the_command_line(gitea_page, gitea_api):
    envelope = json.loads(gitea_page.run("call"))

    [held] = gitea_api.get(ISSUES)
    assert held["title"] == "The footer overlaps the menu"
    assert envelope["data"]["number"] == held["number"]


def test_a_read_only_token_cannot_write(strait, gitea_page, gitea_api):
    strait.env["GITEA_TOKEN"] = gitea_api.secrets["reader"]
    with strait.agent(gitea_page.selection) as agent:
        assert agent.error_code("create_issue", title="Refused") == "forbidden"
        assert agent.data("list_issues") == []
    assert gitea_api.get(ISSUES) == []


def test_an_unknown_token_is_unauthenticated_and_not_echoed(strait, gitea_page):
    token = strait.env["GITEA_TOKEN"] = "0123456789abcdef" * 2 + "01234567"
    with strait.agent(gitea_page.selection) as agent:
        envelope = agent.call("list_issues")

    assert envelope["error"]["code"] == "unauthenticated"
    assert token not in json.dumps(envelope)
