"""From an empty folder to working tools, with the commands in docs/gitea.md and no editing."""

import hashlib

import httpx2

from harness.docs import Page

ISSUES = "/repos/{owner}/{repo}/issues"


def test_init_pins_the_document_and_finds_the_server(strait, gitea_api):
    page = Page("gitea", strait, gitea_api)
    page.run("init")

    draft = page.read_selection()
    served = httpx2.get(gitea_api.document_url, trust_env=False).content
    assert (strait.folder / "selections" / draft["spec"]["path"]).read_bytes() == served
    assert draft["spec"]["sha256"] == hashlib.sha256(served).hexdigest()
    assert gitea_api.url in draft["upstream"]["url"]
    assert draft["upstream"]["auth"] == {"bearer": {"env": "GITEA_TOKEN"}}
    assert not draft.get("tools")


def test_drafted_tools_create_read_and_list_an_issue(strait, gitea_api):
    gitea_api.send("POST", "/user/repos", {"name": "first-use"})
    repository = {"owner": "alice", "repo": "first-use"}

    page = Page("gitea", strait, gitea_api)
    page.run("init")
    assert "issueCreateIssue" in page.run("ops")
    page.run("add")
    page.run("check")
    strait.env["GITEA_TOKEN"] = gitea_api.secrets["writer"]

    with strait.agent(page.selection) as agent:
        assert len(agent.tools) == 3
        create = agent.tool_for(f"POST {ISSUES}")
        read = agent.tool_for(f"GET {ISSUES}/{{index}}")
        list_all = agent.tool_for(f"GET {ISSUES}")

        created = agent.data(create, **repository, title="The logo is blurry")
        [held] = gitea_api.get("/repos/alice/first-use/issues")
        assert (held["title"], held["user"]["login"]) == ("The logo is blurry", "alice")
        assert created["number"] == held["number"]

        # A drafted tool is of use only if its answer says which issue this is.
        issue = agent.data(read, **repository, index=held["number"])
        [listed] = agent.data(list_all, **repository)
        for seen in (issue, listed):
            assert (seen["number"], seen["title"]) == (held["number"], held["title"])

        assert agent.error_code(read, **repository, index=999) == "not_found"
