"""The selection in docs/kinto.md, on a real Kinto."""

import pytest

from harness.docs import Page
from servers.api import LIMITS, PAGE_CAP, RECORDS_TO_PAGE

BUCKET = "/buckets/team"
COLLECTION = f"{BUCKET}/collections/tasks"
RECORDS = f"{COLLECTION}/records"


@pytest.fixture
def page(strait, kinto_api):
    page = Page("kinto", strait, kinto_api)
    page.adopt_selection()
    strait.env |= {"KINTO_URL": kinto_api.origin, "KINTO_PASSWORD": kinto_api.secrets["alice"]}
    kinto_api.send("PUT", BUCKET, {})
    kinto_api.send("PUT", COLLECTION, {"permissions": {"write": ["account:alice"]}})
    yield page
    kinto_api.send("DELETE", BUCKET)


@pytest.fixture
def agent(strait, page):
    with strait.agent(page.selection) as agent:
        yield agent


@pytest.fixture
def add_task(kinto_api):
    def add(title: str, priority: int = 2) -> dict:
        task = {"title": title, "priority": priority, "done": False}
        return kinto_api.send("POST", RECORDS, {"data": task})["data"]

    return add


def test_a_task_is_created_read_and_completed(agent, kinto_api):
    created = agent.data("create_task", title="Water the plants", priority=1)
    task = {**created, "title": "Water the plants", "priority": 1, "done": False}
    assert kinto_api.get(RECORDS)["data"] == [task]
    assert agent.data("get_task", id=task["id"]) == task

    completed = agent.data("complete_task", id=task["id"], etag=f'"{task["last_modified"]}"')
    assert completed["done"] is True
    assert kinto_api.get(RECORDS)["data"] == [task | completed]


def test_the_list_is_sorted_by_two_fields_and_filtered(agent, add_task):
    add_task("Bake", priority=2)
    add_task("Call", priority=1)
    earlier = add_task("Ask", priority=2)["last_modified"]
    add_task("Dust", priority=3)

    def titles(**arguments):
        return [task["title"] for task in agent.data("list_tasks", **arguments)]

    assert titles() == ["Call", "Ask", "Bake", "Dust"]
    assert titles(changed_since=earlier) == ["Dust"]


def test_every_task_is_listed_once_by_next_page(agent, kinto_api, add_task):
    tasks = [add_task(f"Task {n:03} & more", priority=n % 3 + 1) for n in range(RECORDS_TO_PAGE)]
    tasks.sort(key=lambda task: (task["priority"], task["title"]))
    assert len(kinto_api.get(f"{RECORDS}?_limit=100")["data"]) == PAGE_CAP

    for limits in LIMITS:
        listed = agent.whole_list("list_tasks", limits)
        assert [task["id"] for task in listed] == [task["id"] for task in tasks], limits


def test_a_stale_etag_is_a_conflict(agent, kinto_api, add_task):
    task = add_task("Book the room")
    edited = kinto_api.send("PATCH", f"{RECORDS}/{task['id']}", {"data": {"priority": 1}})["data"]

    stale = f'"{task["last_modified"]}"'
    assert agent.error_code("complete_task", id=task["id"], etag=stale) == "conflict"
    assert kinto_api.get(RECORDS)["data"] == [edited]


def test_a_free_form_record_takes_only_the_selected_fields(agent, kinto_api):
    task = {"title": "Plan", "priority": 1}
    shared = {"read": ["system.Everyone"]}

    assert agent.error_code("create_task", **task, permissions=shared) == "invalid_arguments"
    assert agent.error_code("create_task", **task, done=True) == "invalid_arguments"
    assert agent.error_code("create_task", title="Plan", priority=4) == "invalid_arguments"
    assert kinto_api.get(RECORDS)["data"] == []


def test_a_missing_task_is_not_found(agent):
    assert agent.error_code("get_task", id="missing") == "not_found"


def test_a_wrong_password_is_unauthenticated(strait, page):
    strait.env["KINTO_PASSWORD"] = "not-the-password"
    with strait.agent(page.selection) as agent:
        assert agent.error_code("list_tasks") == "unauthenticated"
