from contextlib import ExitStack

import psycopg
import pytest

from patchwall_core.settings import Settings
from tests.support.postgres import postgres_server
from tests.support.repos import make_repo
from tests.support.rig import FILES, Rig


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("repo"), FILES)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def settings(request, home):
    if request.param == "sqlite":
        return Settings(home=home)
    url = request.getfixturevalue("postgres").url()
    with psycopg.connect(url) as connection:  # far quicker than a new database
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return Settings(home=home, database_url=url)


@pytest.fixture
def open_rig(settings, repo):
    """Each call starts another orchestrator on the same store."""
    with ExitStack() as stack:

        def open_one(**options):
            rig = Rig(settings, repo, **options)
            stack.enter_context(rig.service)
            return rig

        yield open_one


@pytest.fixture
def rig(open_rig):
    return open_rig()
