import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    with ModelServer(['{"findings": []}']) as server:
        yield server.use(monkeypatch)
