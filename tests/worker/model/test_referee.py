import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from patchwall_core.config import Config
from patchwall_core.config_model import RefereeConfig
from patchwall_core.referee import classify, earlier_tries, fingerprint, judge_retry, retry_ruling, rule
from patchwall_core.referee.table import BUILT_IN
from patchwall_core.repair import first_round, next_round
from patchwall_core.shares import sub_budget
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.verdict import Verdict
from tests.worker.model.traces import stage, trace_with


@pytest.mark.parametrize(
    ("kind", "attempts", "changed", "decision"),
    [
        *(
            (kind, 0, True, "stop")
            for kind in ("lock", "missing_input", "tool_mismatch", "wrong_file", "novel")
        ),
        ("quota", 0, True, "stop"),
        ("flake", 0, False, "once"),
        ("flake", 1, True, "stop"),
        ("new_compiler_fact", 0, True, "allow"),
        ("new_compiler_fact", 1, True, "allow"),
        ("new_compiler_fact", 2, True, "stop"),
        ("new_compiler_fact", 0, False, "stop"),
        ("network", 1, False, "allow"),
        ("network", 2, False, "stop"),
        ("partial_write", 0, False, "once"),
        ("lost_worker", 2, False, "allow"),
        ("generation_round", 5, True, "allow"),
        ("generation_round", 0, False, "stop"),
    ],
)
def test_the_table(kind, attempts, changed, decision):
    assert rule(kind, attempts=attempts, changed=changed).decision == decision


def test_no_class_retries_for_ever():
    assert not any(rule(kind, attempts=100, changed=True).allowed for kind in BUILT_IN)


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 12", "lock"),
        ("fatal: Unable to create '/r/.git/index.lock': File exists.", "lock"),
        ("sqlite3.OperationalError: database is locked", "lock"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'in.csv'", "missing_input"),
        ("ModuleNotFoundError: No module named 'yaml'", "missing_input"),
        ("sh: 1: cmake: not found", "tool_mismatch"),
        ("ERROR: Package 'x' requires a different Python: 3.8.1 not in '>=3.11'", "tool_mismatch"),
        ("error: src/a.c: patch does not apply", "wrong_file"),
        ("Temporary failure in name resolution\nERROR: No matching distribution found for six", "network"),
        ("http.client.IncompleteRead: IncompleteRead(12 bytes read)", "partial_write"),
        ("a.cpp:3:5: \x1b[01;31merror: \x1b[m'x' was not declared in this scope", "new_compiler_fact"),
        ("error[E0308]: mismatched types", "new_compiler_fact"),
        ("./a.go:7:2: undefined: total", "new_compiler_fact"),
        ("a.ts(3,1): error TS2304: Cannot find name 'x'.", "new_compiler_fact"),
        ("FAILED tests/test_lock.py::test_lock - assert 1 == 2", "new_compiler_fact"),
        ("FAILED tests/test_rate_limited.py::test_context_size - assert 1 == 2", "new_compiler_fact"),
        ("plugins: flaky-3.7.0\nE   AssertionError: 3 != 4", "new_compiler_fact"),
        ("all is well", "unknown"),
        ("", "unknown"),
    ],
)
def test_a_log_shows_its_class(log, kind):
    assert classify(log) == kind


def test_users_add_and_change_rows_and_they_survive_freezing():
    rows = {
        "licence": {"patterns": ["no licen[sc]e seat"], "decision": "allow", "retries": 4},
        "flake": {"decision": "stop"},
        "network": {"patterns": ["proxy said no"]},
    }
    config = RefereeConfig.model_validate_json(RefereeConfig(classes=rows).model_dump_json())
    assert classify("error: No Licence seat", config) == "licence"
    assert [rule("licence", attempts=n, config=config).decision for n in (3, 4)] == ["allow", "stop"]
    assert not rule("flake", attempts=0, config=config).allowed
    assert classify("proxy said no", config) == classify("Connection refused", config) == "network"
    assert rule("network", attempts=0, config=config).allowed
    with pytest.raises(ValidationError, match="not a regular expression"):
        RefereeConfig(classes={"broken": {"patterns": ["("]}})


LOG = "{when} /tmp/{folder}/a.py:{line}: <Box at {address:#014x}> gave {value}\n1 failed in {seconds:.2f}s"
NOISE = st.fixed_dictionaries(
    {
        "when": st.datetimes().map(lambda moment: moment.isoformat()),
        "folder": st.text("abc_-019", min_size=1),
        "line": st.integers(1, 9999),
        "address": st.integers(0, 2**47),
        "seconds": st.floats(0, 1000),
    }
)


@given(NOISE, NOISE)
def test_a_fingerprint_ignores_noise_and_nothing_else(one, other):
    assert fingerprint(LOG.format(value=3, **one)) == fingerprint(LOG.format(value=3, **other))
    assert fingerprint(LOG.format(value=3, **one)) != fingerprint(LOG.format(value=4, **one))


def rejected(error, tree, parent=None, reason="build_failed", **fields):
    trace = trace_with(
        stages=[stage("build", "failed", reason=reason, log=error)],
        patched_tree=tree,
        earlier_tries=earlier_tries(parent) if parent else (),
        **fields,
    )
    failure_class, retry = judge_retry(trace, reason)
    verdict = Verdict(
        outcome="rejected", reason=reason, summary="", next="", failure_class=failure_class, retry=retry
    )
    return trace.model_copy(update={"verdict": verdict})


def test_a_resubmission_needs_a_new_error_and_gets_two_tries():
    first = rejected("a.c:3: error: no x", "t1")
    assert (first.verdict.failure_class, first.verdict.retry) == ("new_compiler_fact", True)
    assert not rejected("a.c:9: error: no x", "t2", first).verdict.retry
    assert not rejected("a.c:3: error: no y", "t1", first).verdict.retry
    second = rejected("a.c:3: error: no y", "t2", first)
    assert second.verdict.retry
    third = rejected("a.c:3: error: no z", "t3", second)
    assert "2 retries at most" in retry_ruling(third, "build_failed").reason


def test_our_own_failure_costs_a_resubmission_nothing():
    lost = rejected("", "t1", reason="sandbox_lost")
    assert rejected("a.c:3: error: no x", "t1", lost).verdict.retry


@pytest.mark.parametrize(
    ("reason", "log", "expected"),
    [
        ("fail_to_pass", "", (None, False)),
        ("tampering", "", ("tampering", False)),
        ("does_not_apply", "", ("wrong_file", False)),
        ("no_evidence", "", ("no_evidence", True)),
        ("build_failed", "fatal error: typo.h: No such file or directory", ("new_compiler_fact", True)),
        ("environment_failed", "Could not resolve host: example.invalid", ("network", True)),
        ("base_broken", "a.c:1: error: no x", ("unknown", False)),
    ],
)
def test_a_verdict_carries_its_class(reason, log, expected):
    assert judge_retry(trace_with(stages=[stage("build", "failed", log=log)]), reason) == expected


REPAIRING = Config(repair={"enabled": True})


def test_a_repair_learns_nothing_of_a_hidden_check():
    hidden = TestRecord(
        id="test_secret", origin="hidden", base="passed", patched="failed", message="wanted 42"
    )
    for reason in ("hidden_check_failed", "regression"):
        following = next_round(rejected("", "t1", reason=reason, tests=[hidden], config=REPAIRING))
        assert following.start_tree == "t1"
        assert "42" not in following.model_dump_json()
        assert "secret" not in following.model_dump_json()


@pytest.mark.parametrize("rounds", [1, 2, 3])
def test_a_repair_ends_after_its_rounds(rounds):
    config = Config(repair={"enabled": True, "rounds": rounds})
    trace, repair, made = None, first_round("Fix it"), 0
    while repair:
        made += 1
        trace = rejected(f"error: {'x' * made}", f"t{made}", trace, config=config, repair=repair)
        repair = next_round(trace)
    assert made == rounds


def test_no_repair_starts_unasked_or_against_the_referee():
    assert next_round(rejected("error: x", "t1")) is None
    assert next_round(rejected("", "t1", reason="tampering", config=REPAIRING)) is None


@given(st.integers(0, 10**9), st.booleans(), st.booleans(), st.booleans())
def test_shares_fill_the_budget_and_a_disabled_purpose_takes_none(tokens, generate, review, repair):
    enabled = {"generate": generate, "review": review, "repair": repair}
    config = Config(budget={"tokens": tokens}, **{name: {"enabled": on} for name, on in enabled.items()})
    shares = {name: sub_budget(config, name) for name in enabled}
    assert all(enabled[name] or share == 0 for name, share in shares.items())
    assert not any(enabled.values()) or tokens - 3 < sum(shares.values()) <= tokens


def referee(*arguments, stdin=""):
    command = [sys.executable, "-m", "patchwall", "referee", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_command_prints_the_decision_first_and_exits_2_on_stop():
    assert referee("flake") == (0, "once (flake): one local rerun tells a flake from a fault\n")
    status, output = referee("new_compiler_fact", "--attempts", 2, "--changed")
    assert (status, output.split()[0]) == (2, "stop")


def test_the_command_compares_logs_as_people_save_them(tmp_path):
    (tmp_path / "old.log").write_text("10:00:01 a.c:3: error: no x\r\n", encoding="utf-16")
    compare = ("--log", "-", "--previous", tmp_path / "old.log", "--json")
    status, output = referee(*compare, stdin="10:07:44 a.c:4: error: no x\n")
    assert (status, json.loads(output)["failure_class"]) == (2, "new_compiler_fact")
    assert referee(*compare, stdin="10:07:44 a.c:4: error: no y\n")[0] == 0
    assert "cannot be read" in referee("--log", tmp_path / "absent.log")[1]
