"""In a long suite, a mutant of JavaScript meets only the files of tests that run its line."""

import json
from dataclasses import replace

import pytest

from patchwall_worker.strength.trials import Trials
from tests.acceptance.library import LONG_SUITE
from tests.acceptance.test_selection_of_packages import NO_PYTHON, PROJECTS
from tests.support.sandboxes import BACKENDS

pytestmark = pytest.mark.slow


@pytest.fixture
def met(monkeypatch):
    """The files of tests that each run of a mutant or of its control covers, if no kill stops it."""
    files, usual = [], Trials._run

    def run(trials, tree, request, seconds):
        found = usual(trials, tree, replace(request, stop_at=frozenset()), seconds)
        files.append({test.partition("::")[0] for test in found[0].results})
        return found

    monkeypatch.setattr(Trials, "_run", run)
    return files


def results(judge, base, patch, **more):
    config = LONG_SUITE | {"sandbox": {"backend": BACKENDS[-1]}} | more
    trace = judge(patch, base=NO_PYTHON | base, config=config, quick=False)
    assert trace.verdict.outcome == "verified", trace.verdict
    return {mutant.result for mutant in trace.strength.mutants}


@pytest.mark.parametrize("name", ["node", "vitest", "jest"])
def test_files_that_never_run_the_line_take_no_part(judge, met, name):
    files, fix, _, _ = PROJECTS[name]
    assert results(judge, files, fix) == {"killed"}
    assert set().union(*met) == {"test/calc.test.js", "test/odd.test.js", "test/user.test.js"}


def test_the_run_of_a_mutant_stops_at_its_kill(judge, monkeypatch):
    stopped, usual = [], Trials._against

    def against(*arguments):
        found, run = usual(*arguments)
        stopped.append(run.cut_short)
        return found, run

    monkeypatch.setattr(Trials, "_against", against)
    files, fix, _, _ = PROJECTS["vitest"]
    assert results(judge, files, fix) == {"killed"}
    assert set(stopped) == {True}


def test_a_kill_by_the_patchs_own_file_spares_the_many_others(judge, met):
    files, fix, _, _ = PROJECTS["node"]
    many = {f"test/user{number}.test.js": files["test/user.test.js"] for number in range(3)}
    assert results(judge, files | many, fix) == {"killed"}
    assert set().union(*met) == {"test/odd.test.js"}


def test_a_mutant_that_the_patchs_own_file_misses_still_meets_the_others(judge):
    files, fix, _, _ = PROJECTS["node"]
    many = {f"test/user{number}.test.js": files["test/user.test.js"] for number in range(3)}
    weak = {"test/odd.test.js": fix["test/odd.test.js"].replace("=== 1.5", "!== 1")}
    assert results(judge, files | many, fix | weak) == {"killed"}


def test_a_verdict_that_rests_on_mutants_spares_no_chosen_file(judge, met):
    files, fix, _, _ = PROJECTS["node"]
    assert results(judge, files, fix, strength={"min_killed": 1}) == {"killed"}
    assert all("test/child.test.js" in each for each in met)


def test_the_rest_of_a_line_meets_the_files_that_never_call_its_function(judge):
    files, _, _, _ = PROJECTS["node"]
    rule = "export const rule = [3, (text) => text.trim()];\n"
    user = files["test/calc.test.js"].replace("{ half }", "{ rule }").replace("calc.js", "rule.js")
    base = {"src/rule.js": rule, "test/size.test.js": user.replace("half(4) === 2", "rule[0] === 3")}
    proof = user.replace("half(4) === 2", "rule[1](' a ') === 'a '")
    patch = {"src/rule.js": rule.replace("trim", "trimStart"), "test/start.test.js": proof}
    assert results(judge, files | base, patch) == {"killed"}


def test_a_line_that_a_started_program_runs_still_meets_the_test_that_starts_it(judge, met):
    files, fix, _, _ = PROJECTS["vitest"]
    child = {"src/child.js": "import { half } from './calc.js';\nexport const one = half(2);\n"}
    assert results(judge, files | child, fix) == {"killed"}
    assert all("test/child.test.js" in each for each in met)


def test_files_that_share_their_modules_are_not_told_apart(judge, met):
    files, fix, _, _ = PROJECTS["vitest"]
    manifest = json.loads(files["package.json"]) | {"scripts": {"test": "vitest run --no-isolate"}}
    assert results(judge, files | {"package.json": json.dumps(manifest)}, fix) == {"killed"}
    assert all("test/far.test.js" in each for each in met)
