"""Schemathesis against the real server. No worker runs, so nothing that it submits is executed."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from patchwall.repositories import sources
from patchwall_core.errors import UsageError
from tests.orchestrator.server.api.api_server import api_server, submission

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


@pytest.mark.slow
@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_gets_a_server_error_or_an_undocumented_answer(server, mode):
    document = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    operations = [result.ok() for result in document.get_all_operations()]
    assert len(operations) > 20
    for operation in operations:
        takes_input = operation.body or list(operation.iter_parameters())
        if operation.path != "/v1/events" and (takes_input or mode.is_positive):  # That stream never ends.
            _fuzz(server, operation.as_strategy(generation_mode=mode))


def _fuzz(server, cases):
    @settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(cases)
    def send(case):
        if (case.query or {}).get("wait"):
            case.query["wait"] = 0.001
        case.call_and_validate(headers=server.admin, checks=CHECKS)
        # Made-up names get no further than a 404, so each case is also tried with real ones.
        real = {"patch_id": server.ended, "repo": "shop", "base": "HEAD"}
        for part in (case.path_parameters, case.query, case.body):
            if isinstance(part, dict):
                part.update({name: value for name, value in real.items() if name in part})
        if isinstance(case.body, dict) and case.body.keys() & {"patch", "task"}:
            case.body["repo"] = "shop"
        case.call_and_validate(headers=server.admin, checks=CHECKS)

    send()
