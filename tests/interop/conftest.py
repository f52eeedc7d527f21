"""Each real server starts once, for the first test that needs it."""

import pytest

pytest.register_assert_rewrite("corpus", "harness", "servers")

from harness import paths
from harness.strait import Strait
from servers import airflow, gitea, kinto, notes


@pytest.fixture
def strait(tmp_path):
    return Strait.in_empty_folder(paths.binary(), tmp_path)


@pytest.fixture
def notes_api():
    with notes.start() as api:
        yield api


@pytest.fixture(scope="session")
def gitea_api():
    with gitea.start() as api:
        yield api


@pytest.fixture(scope="session")
def airflow_api(tmp_path_factory):
    with airflow.start(tmp_path_factory.mktemp("airflow")) as api:
        yield api


@pytest.fixture(scope="session")
def kinto_api(tmp_path_factory):
    with kinto.start(tmp_path_factory.mktemp("kinto")) as api:
        yield api
