"""The embedded runner, with stages that only answer. The command's tests run it with real sandboxes."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from patchwall.records.jobs import LOCAL
from patchwall.service import Service
from patchwall.service.embedded import Embedded
from patchwall.service.threads import ThreadWorker
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.wire import WorkerReport
from tests.support.rig import BUILD_FAILED, patch, usual_result


def answer(attempt):
    attempt.finish(usual_result(attempt.order))


def embedded(execute=answer, jobs=2, **options):
    report = WorkerReport(name="local", slots={"sandbox": jobs, "model": 1})
    return Embedded(Settings.load(), worker=ThreadWorker(report, execute), **options)


def submissions(repo, count):
    return [Submission(patch=patch(n), repo=str(repo), name=str(n)) for n in range(1, count + 1)]


def test_traces_come_in_the_order_given_and_model_stages_are_skipped_without_dispatch(repo):
    last_ended, ran = threading.Event(), set()

    def execute(attempt):
        ran.add(attempt.order.stage)
        if attempt.order.trace.name == "1":
            assert last_ended.wait(120)
        answer(attempt)

    def on_change(change):
        if (change.name, change.state) == ("5", "done"):
            last_ended.set()

    with embedded(execute, on_change=on_change) as run:
        traces = list(run.verify(submissions(repo, 5)))
    assert [(trace.name, trace.verdict.outcome) for trace in traces] == [(n, "verified") for n in "12345"]
    assert ran == {"build", "verify", "strength"}
    assert "PATCHWALL_MODEL_URL" in traces[0].stage("generate").summary


def test_a_refusal_stops_the_batch_only_if_nobody_handles_it(repo, home):
    good, refused = submissions(repo, 2), []
    batch = [good[0], good[0].model_copy(update={"base": "no-such-revision"}), good[1]]
    with embedded() as run:
        assert len(list(run.verify(batch, on_refused=lambda *pair: refused.append(pair)))) == 2
        assert [submission for submission, _ in refused] == [batch[1]]
        with pytest.raises(UsageError, match="no-such-revision"):
            list(run.verify(batch))


def test_a_batch_that_was_left_early_resumes_without_repeating_finished_work(repo):
    def only_the_first(attempt):
        if attempt.order.trace.name == "1":
            answer(attempt)

    with embedded(only_the_first) as run:
        first = next(run.verify(submissions(repo, 3)))
    with embedded() as run:
        assert set(run.service.counts(LOCAL)) <= {"verified", "cancelled"}
        assert [trace.answered_from for trace in run.verify(submissions(repo, 3))] == [first.id, None, None]


def test_a_worker_thread_that_raises_ends_its_patch_as_an_error_and_goes_on(repo):
    def execute(attempt):
        if attempt.order.trace.name == "1":
            raise RuntimeError("out of order")
        answer(attempt)

    with embedded(execute, jobs=1) as run:
        assert [trace.verdict.outcome for trace in run.verify(submissions(repo, 2))] == ["error", "verified"]


def test_a_repair_round_follows_its_parent(repo):
    def execute(attempt):
        attempt.finish(BUILD_FAILED)

    overrides = {"repair": {"enabled": True}}
    batch = [submission.model_copy(update={"overrides": overrides}) for submission in submissions(repo, 2)]
    with embedded(execute) as run:
        traces = list(run.verify(batch))
    assert [(trace.name, bool(trace.repair)) for trace in traces] == [
        (name, is_round) for name in "12" for is_round in (False, True)
    ]


STUCK = """
import sys, time
from tests.orchestrator.service.test_embedded import embedded, submissions
from patchwall_core.logging import configure_logging

def hang(attempt):
    print("working", flush=True)
    while attempt.renew():
        time.sleep(0.02)

def three_and_one_late():
    *early, late = submissions(sys.argv[1], 4)
    yield from early
    print("submitted", flush=True)
    sys.stdin.readline()
    yield late

configure_logging("error")
with embedded(hang, jobs=1) as run:
    outcomes = [trace.verdict.outcome for trace in run.verify(three_and_one_late())]
print(run.interrupted, *outcomes)
"""


@contextmanager
def stuck_run(repo):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", STUCK, str(repo)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[3], **options) as process:
        try:
            assert sorted(process.stdout.readline() + process.stdout.readline()) == sorted(
                "working\nsubmitted\n"
            )
            yield process
        finally:
            process.kill()


def filed_verdicts(home):
    verdicts = [json.loads(path.read_bytes())["verdict"] for path in (home / "traces").iterdir()]
    return sorted(verdict["reason"] for verdict in verdicts)


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
def test_a_signal_leaves_every_patch_its_trace(repo, home, number):
    with stuck_run(repo) as process:
        process.send_signal(number)
        output, _ = process.communicate("\n", timeout=120)
    assert output.split() == [str(number.value), *["cancelled"] * 4]
    assert filed_verdicts(home) == ["cancelled"] * 4
    assert list((home / "running").iterdir()) == []


def test_another_process_leaves_a_live_runs_jobs_alone_and_closes_a_killed_ones(repo, home):
    with stuck_run(repo):
        with embedded() as run:
            [own] = run.verify(submissions(repo, 1))
            assert own.verdict.outcome == "verified"
        with Service.open(Settings.load()) as service:
            assert service.counts(LOCAL) == {"running": 1, "queued": 2, "verified": 1}
    with Service.open(Settings.load()) as service:
        assert service.counts(LOCAL) == {"error": 3, "verified": 1}
    assert filed_verdicts(home) == ["fail_to_pass", *["interrupted"] * 3]
