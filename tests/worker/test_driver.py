"""The loop of a test run, with runners that report what they are told to."""

from types import SimpleNamespace

import pytest

from patchwall_core.results import OUTSIDE, TestResult
from patchwall_worker.driver import MOST_RESTARTS
from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.protocol import Command, Report, ask
from patchwall_worker.sandbox.protocol import Outcome
from tests.support.scripted import Script
from tests.worker.languages.rig import CANARY, statuses


def command(name, report=None, **more):
    return Command(name, [name], lambda outcome, files: report or Report(), **more)


def runner(*commands):
    return SimpleNamespace(commands=lambda request: commands)


def reporting(place="a", armed=False, **tests):
    results = {name: TestResult(status=status) for name, status in tests.items()}
    return Report({place: results}, armed={place} if armed else set())


@pytest.mark.parametrize(
    ("canary", "armed", "forged"),
    [("failed", True, False), ("passed", False, True), (None, True, True), (None, False, False)],
)
def test_a_canary_must_fail_and_is_no_result(canary, armed, forged):
    report = reporting(armed=armed, one="passed", **({CANARY: canary} if canary else {}))
    run = Script().drive(runner(command("a", report)), canary=CANARY)
    assert (statuses(run), bool(run.forgery)) == ({"one": "passed"}, forged)


@pytest.mark.parametrize(
    ("report", "outside"),
    [
        (reporting(one="passed"), True),
        (reporting(one="passed", **{CANARY: "failed"}), True),
        (reporting(one="failed"), False),
        (Report(parts=[reporting(one="failed")]), False),
        (Report(unloaded={"a::": "It does not compile."}), False),
        (Report(explains_status=True), False),
    ],
)
def test_a_failing_exit_that_nothing_explains_is_a_failure(report, outside):
    run = Script(Outcome(1)).drive(runner(command("a", report)), canary=CANARY)
    assert (OUTSIDE in run.results) == outside


def test_the_worse_of_two_results_stays():
    run = Script().drive(runner(command("a", reporting(one="failed")), command("b", reporting(one="passed"))))
    assert statuses(run) == {"one": "failed"}


def test_a_crash_fails_its_culprit_and_the_rest_runs_before_what_follows():
    rest = command("rest", reporting(two="passed"))
    crash = Report(finished=False, culprits={"one": "a"}, rest=rest, then=[command("then")])
    script = Script(Outcome(-6, "Aborted"))
    run = script.drive(runner(command("a", crash), command("b")))
    assert (run.status, statuses(run)) == ("completed", {"one": "failed", "two": "passed"})
    assert "Aborted" in run.results["one"].message
    assert script.started == ["a", "rest", "then", "b"]


def test_restarts_end():
    crash = Report(finished=False, culprits={"one": "a"})
    crash.rest, script = command("a", crash), Script()
    assert script.drive(runner(crash.rest)).status == "crashed"
    assert len(script.started) == MOST_RESTARTS + 1


def test_a_program_that_crashes_does_not_excuse_the_canary_of_another():
    parts = [Report(finished=False), reporting("b", armed=True, one="passed")]
    run = Script().drive(runner(command("a", Report(parts=parts))), canary=CANARY)
    assert (run.status, len(run.forgery)) == ("crashed", 1)


def test_after_a_limit_nothing_runs_and_no_test_is_blamed():
    report = Report(finished=False, culprits={"one": "a"}, rest=command("rest"))
    script = Script(Outcome(-9, stopped_by="time"))
    run = script.drive(runner(command("a", report), command("b")), runner(command("c")))
    assert (run.status, run.stopped_by, run.results, script.started) == ("stopped", "time", {}, ["a"])
    assert "time limit in a" in run.log


def test_an_early_stop_skips_only_tests():
    commands = command("a", reporting(one="failed")), command("b"), command("export", runs_tests=False)
    run = (script := Script()).drive(runner(*commands), stop_at=frozenset({"one"}))
    assert (run.cut_short, script.started) == (True, ["a", "export"])


def test_a_runner_can_choose_its_commands_by_a_listing():
    def commands(request):
        listing, _ = yield from ask("list", ["list"])
        yield from map(command, listing.output.split())

    (script := Script(Outcome(0, "x y"))).drive(SimpleNamespace(commands=commands))
    assert script.started == ["list", "x", "y"]


def refuse(*anything):
    raise BadReport("it is cut short")


@pytest.mark.parametrize("broken", [runner(Command("a", ["a"], refuse)), SimpleNamespace(commands=refuse)])
def test_a_bad_report_is_a_crash(broken):
    run = Script().drive(broken)
    assert (run.status, "it is cut short" in run.log) == ("crashed", True)


def test_coverage_is_merged_and_an_unused_file_counts_only_if_nothing_measured_it():
    first = Report(coverage=[("a.c", {1: 1, 2: 0, 3: 0}, ("one",))], unused={"a.c": "x\n" * 5, "b.c": "x\n"})
    second = Report(coverage=[("a.c", {1: 2, 2: 1}, ("two",)), ("other.c", {1: 1}, ())])
    run = Script().drive(runner(command("a", first), command("b", second)), coverage=("a.c", "b.c"))
    assert run.coverage == {"a.c": {1: ("one", "two"), 2: ("two",), 3: None}, "b.c": {1: None}}
