"""The tokens that Strait itself gets from oidc-provider, as the API receives them."""

import json
import time

import pytest

from harness.bare_client import post_call
from harness.process import at_once
from harness.strait import AUDIENCE
from servers import oidc
from servers.issuer import CLIENT_ID, CLIENT_SECRET, claims
from servers.notes import NOTE

API = "https://notes.example.com"
SHORT_SECONDS = 5
SERVICE = {"client_id": CLIENT_ID, "client_secret": {"env": "CLIENT_SECRET"}}


@pytest.fixture
def select(strait, notes_api):
    def select(issuer: oidc.Oidc, grant: str, settings: dict) -> str:
        path = notes_api.select(strait)
        strait.env["CLIENT_SECRET"] = CLIENT_SECRET
        target = {"token_url": f"{issuer.url}/token", "resource": API, "scopes": ["notes:read"]}
        with strait.editing(path) as selection:
            selection["upstream"]["auth"] = {grant: target | settings}
        return path

    return select


def wait_for_expiry(token: str) -> None:
    time.sleep(max(0, claims(token)["exp"] + 1 - time.time()))


def test_client_credentials_are_shared_by_calls_and_renewed(strait, select, notes_api):
    with (
        oidc.start(SHORT_SECONDS) as issuer,
        strait.over_http(select(issuer, "client_credentials", SERVICE)) as url,
    ):
        for tokens in (1, 2):
            at_once(lambda _: post_call(url, "get_note", {"id": 1}), range(10))
            assert issuer.grants() == ["client_credentials"] * tokens
            sent = [request.authorization for request in notes_api.requests]
            assert (len(sent), len(set(sent))) == (10 * tokens, tokens)
            if tokens == 1:
                wait_for_expiry(sent[0])

    assert claims(sent[-1]).items() >= {"sub": CLIENT_ID, "aud": API, "scope": "notes:read"}.items()


def test_each_caller_gets_an_exchanged_token_of_their_own(strait, select, notes_api):
    with oidc.start() as issuer:
        inbound = {user: issuer.user_token(user, AUDIENCE) for user in ("alice", "bob", "carol")}
        with strait.for_callers_of(issuer.url, select(issuer, "token_exchange", SERVICE)) as url:
            users = [*inbound] * 8
            at_once(lambda user: post_call(url, "list_notes", {"tag": user}, inbound[user]), users)
        assert issuer.grants().count("token-exchange") == len(inbound)

    assert len(notes_api.requests) == len(users)
    for request in notes_api.requests:
        sent = claims(request.authorization)
        assert (request.line, sent["aud"]) == (f"GET /notes?tag={sent['sub']}", API)


def test_processes_never_spend_a_rotating_refresh_token_twice(strait, select, notes_api):
    with oidc.start(SHORT_SECONDS) as issuer:
        desktop = {"client_id": oidc.PUBLIC_CLIENT_ID, "authorization_url": f"{issuer.url}/auth"}
        selection = select(issuer, "login", desktop)
        strait.login(selection, login="alice", password="any")

        def read(_=None) -> dict:
            return json.loads(strait.run("call", selection, "get_note", '{"id": 1}'))["data"]

        assert read() == NOTE
        # The second renewal shows that the first left a refresh token that still works.
        for _ in range(2):
            wait_for_expiry(notes_api.requests[-1].authorization)
            assert at_once(read, range(4)) == [NOTE] * 4
        assert issuer.grants() == ["authorization_code", "refresh_token", "refresh_token"]

    sent = {request.authorization for request in notes_api.requests}
    assert [(claims(token)["sub"], claims(token)["aud"]) for token in sent] == [("alice", API)] * 3
