"""Schemathesis against the real server. No worker runs, so nothing that it submits is executed."""

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from patchwall.repositories import sources
from patchwall_core.errors import UsageError
from tests.cluster.api_server import api_server, submission

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("fuzzed")) as api, pytest.MonkeyPatch.context() as patch:

        def only_the_shop(source, mirrors):
            if source != str(api.repo):
                raise UsageError("A made-up path or URL is not opened.")
            return sources.open_source(source, mirrors)

        patch.setattr("patchwall.repositories.open_source", only_the_shop)
        api.admin = {"Authorization": f"Bearer {api.key('admin')}"}
        api.ended = api.client().submit(submission()).id
        api.fail_build(api.ended)
        yield api


@pytest.fixture(scope="module")
def document(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


schema = schemathesis.pytest.from_fixture("document").exclude(path="/v1/events")  # That stream never ends.


@pytest.mark.slow
@schema.parametrize()
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
def test_no_request_gets_a_server_error_or_an_undocumented_answer(case, server):
    if (case.query or {}).get("wait"):
        case.query["wait"] = 0.001
    case.call_and_validate(headers=server.admin, checks=CHECKS)
    # Made-up names get no further than a 404, so each case is also tried with real ones.
    for given in (case.path_parameters, case.query, case.body):
        if isinstance(given, dict):
            real = {"patch_id": server.ended, "repo": "shop", "base": "HEAD"}
            given.update({name: value for name, value in real.items() if name in given})
    if isinstance(case.body, dict) and "patch" in case.body:
        case.body["repo"] = "shop"
    case.call_and_validate(headers=server.admin, checks=CHECKS)
