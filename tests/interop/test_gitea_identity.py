"""The two ways in docs/gitea.md to act as each user, on a real Gitea."""

import stat
from pathlib import Path

import pytest

from harness.python_client import python_agent
from harness.strait import AUDIENCE
from servers.gitea import ISSUES, PASSWORD, REPOSITORY


def authors(gitea_api) -> dict[str, str]:
    return {issue["title"]: issue["user"]["login"] for issue in gitea_api.get(ISSUES)}


def test_an_administrators_token_gives_each_caller_their_own_view(
    strait, gitea_page, gitea_api, oidc_issuer
):
    gitea_page.adopt_upstream("Serve a team")
    strait.env["GITEA_ADMIN_TOKEN"] = gitea_api.secrets["administrator"]
    with (
        strait.for_callers_of(oidc_issuer.url, gitea_page.selection) as url,
        python_agent(url, auth=oidc_issuer.user_token("alice", AUDIENCE)) as alice,
        python_agent(url, auth=oidc_issuer.user_token("bob", AUDIENCE)) as bob,
        python_agent(url, auth=oidc_issuer.user_token("stranger", AUDIENCE)) as stranger,
    ):
        alice.data("create_issue", title="Private")
        assert [issue["title"] for issue in alice.data("list_issues")] == ["Private"]
        for outsider in (bob, stranger):
            assert outsider.error_code("list_issues") == "not_found"
            assert outsider.error_code("get_issue", number=1) == "not_found"
            assert outsider.error_code("close_issue", number=1) == "not_found"
            assert outsider.error_code("create_issue", title="Refused") == "not_found"
        assert bob.error_code("get_issue", number=1, sudo="alice") == "invalid_arguments"
        assert authors(gitea_api) == {"Private": "alice"}

        invited = gitea_api.request("PUT", f"{REPOSITORY}/collaborators/bob", {})
        invited.raise_for_status()
        assert bob.data("get_issue", number=1)["author"] == "alice"
        bob.data("create_issue", title="Invited")
        assert authors(gitea_api) == {"Private": "alice", "Invited": "bob"}


def test_without_a_subject_the_administrators_token_is_not_used(strait, gitea_page, gitea_api):
    gitea_page.adopt_upstream("Serve a team")
    strait.env["GITEA_ADMIN_TOKEN"] = gitea_api.secrets["administrator"]
    with strait.agent(gitea_page.selection) as agent:
        assert agent.error_code("create_issue", title="Refused") == "policy_denied"
    assert authors(gitea_api) == {}


@pytest.mark.parametrize(("user", "filed"), [("alice", {"Signed in": "alice"}), ("bob", {})])
def test_login_acts_as_the_user_who_signed_in(strait, gitea_page, gitea_api, user, filed):
    application = {"name": f"Strait for {user}", "redirect_uris": ["http://127.0.0.1/callback"]}
    registered = gitea_api.send("POST", "/user/applications/oauth2", application)
    gitea_page.adopt_upstream("Sign in as yourself")
    strait.env["GITEA_CLIENT_ID"] = registered["client_id"]

    strait.login(gitea_page.selection, user_name=user, password=PASSWORD, granted="true")
    [kept] = Path(strait.env["XDG_STATE_HOME"]).glob("**/logins/*.json")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600

    with strait.agent(gitea_page.selection) as agent:
        envelope = agent.call("create_issue", title="Signed in")
    assert envelope.get("error", {}).get("code") == (None if filed else "not_found")
    assert authors(gitea_api) == filed
