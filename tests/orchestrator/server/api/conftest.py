import pytest

from tests.orchestrator.server.api.api_server import api_server


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore:The 'alias' attribute with value")  # see create_app


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """Shared, so a test that lists patches uses a tenant of its own."""
    with api_server(tmp_path_factory.mktemp("api"), max_request_mb=1, max_batch_patches=5) as server:
        yield server
