"""What a command can do and see, on every backend."""

import os
import socket
import threading
from pathlib import Path

import pytest

from patchwall_core.errors import EnvironmentFailed, SandboxLost
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.protocol import REPORT, TOOLS
from tests.support.sandboxes import NO_FILES, python, sh

SMALL = {"memory_mb": 96, "processes": 24, "disk_mb": 8, "output_mb": 1}
SLEEPERS = "cat /proc/[0-9]*/comm | grep -c sleep || true"


def test_a_command_gets_its_input_folder_and_variables(sandbox):
    sandbox.reset(Tree.of({"sub/file": ""}))
    command = 'wc -c; ls; echo "$WORD" > /dev/stderr; exit 3'
    outcome = sandbox.run(
        ["sh", "-c", command], seconds=60, cwd="/work/sub", variables={"WORD": "é"}, stdin=b"x" * 300_000
    )
    assert (outcome.exit_code, outcome.output, outcome.stopped_by) == (3, "300000\nfile\né\n", None)


def test_a_signal_a_missing_program_and_unread_input_are_results(sandbox):
    sandbox.reset(NO_FILES)
    assert sandbox.run(["sh", "-c", "kill -TERM $$"], seconds=60).exit_code == -15
    assert sandbox.run(["true"], seconds=60, stdin=b"x" * 300_000).ok
    missing = sandbox.run(["no-such-program"], seconds=60)
    assert missing.exit_code == 127
    assert "no-such-program" in missing.output


def test_long_output_keeps_its_start_and_its_end(sandbox):
    sandbox.reset(NO_FILES)
    output = sh(sandbox, "echo first; head -c 9000000 /dev/zero; echo last")
    assert output.startswith("first\n")
    assert output.endswith("last\n")
    assert f"[{9_000_011 - (4 << 20)} bytes left out]" in output


def test_there_is_no_network_but_its_own_loopback(sandbox):
    sandbox.reset(NO_FILES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; print(socket.socket().connect_ex({server.getsockname()}) != 0)"
        assert python(sandbox, code) == "True\n"
    assert sh(sandbox, "tail -n +2 /proc/net/route") == ""
    own = (
        "import socket; s = socket.create_server(('localhost', 0)); socket.create_connection(s.getsockname())"
    )
    assert python(sandbox, own) == ""


def test_no_file_or_variable_of_the_host_is_visible(open_sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "visible")
    (tmp_path / "file").write_text("visible")
    with open_sandbox(reuse=False) as sandbox:
        sandbox.reset(NO_FILES)
        assert "visible" not in sh(sandbox, "env")
        assert sh(sandbox, f"ls -d '{tmp_path}' '{__file__}' 2>/dev/null || true") == ""
        # Of a home, only the way to the toolchain.
        assert len(sh(sandbox, f"ls -A '{Path.home()}' 2>/dev/null || true").split()) <= 1


def test_the_user_has_no_privileges_and_few_places_to_write(sandbox):
    sandbox.reset(NO_FILES)
    assert sh(sandbox, "id -u") != "0\n"
    assert "CapEff:\t0000000000000000" in sh(sandbox, "cat /proc/self/status")
    no_new_privileges, new_user_namespace = "prctl(39, 0, 0, 0, 0)", "unshare(0x10000000)"
    code = f"import ctypes; c = ctypes.CDLL(None); print(c.{no_new_privileges}, c.{new_user_namespace})"
    assert python(sandbox, code) == "1 -1\n"
    places = f"/ /usr /etc /env /dev /run /run/patchwall /var/tmp {TOOLS} /work /build /tmp $HOME /dev/shm"
    written = sh(sandbox, f"for at in {places}; do if touch $at/new 2>/dev/null; then echo $at; fi; done")
    assert written.split() == ["/work", "/build", "/tmp", "/tmp/home", "/dev/shm"]


def test_the_runner_and_the_report_are_closed_to_commands(sandbox):
    sandbox.reset(NO_FILES)
    command = f"""
        echo one > {REPORT}; : > {REPORT}; echo two > {REPORT}
        test -r {REPORT} && echo readable; chmod 666 {REPORT} 2>/dev/null && echo changed
        for at in fd/0 fd/1 mem; do (: < /proc/1/$at) 2>/dev/null && echo $at; done
        for at in fd/0 fd/1 mem; do (: >> /proc/1/$at) 2>/dev/null && echo $at; done
        python3 -Sc 'import os; print(len(os.listdir("/proc/self/fd")))'
    """
    outcome = sandbox.run(["sh", "-c", command], seconds=60)
    assert (outcome.report, outcome.output) == (b"one\ntwo\n", "4\n")
    assert sandbox.run(["true"], seconds=60).report == b""


def test_no_process_outlives_its_command(sandbox):
    sandbox.reset(NO_FILES)
    assert (
        sh(sandbox, f"setsid sleep 60 & until grep -q sleep /proc/$!/comm; do :; done; {SLEEPERS}") == "1\n"
    )
    assert sh(sandbox, SLEEPERS) == "0\n"


def test_a_timeout_keeps_the_output_so_far_and_leaves_no_child(sandbox):
    for seconds in (0.3, 3, 30):  # a loaded machine may not get as far as `echo` at first
        sandbox.reset(NO_FILES)
        outcome = sandbox.run(["sh", "-c", "echo so far; setsid sleep 90 & sleep 90"], seconds=seconds)
        if outcome.output:
            break
    assert (outcome.stopped_by, outcome.output, outcome.ok) == ("time", "so far\n", False)
    with pytest.raises(SandboxLost, match="without a reset"):
        sandbox.run(["true"], seconds=60)
    sandbox.reset(NO_FILES)
    assert sh(sandbox, SLEEPERS) == "0\n"


@pytest.mark.parametrize(
    ("limit", "command"),
    [
        ("memory", "python3 -S -c 'b\"x\" * (300 << 20)'"),
        ("processes", "for _ in $(seq 100); do sleep 30 & done; wait"),
        ("disk", "head -c 20000000 /dev/zero > /build/file"),
        ("output", "head -c 20000000 /dev/zero"),
        pytest.param(
            "memory",
            "for _ in 1 2 3; do python3 -Sc 'import time; x=b\"x\"*(50<<20); time.sleep(60)' & done; wait",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "disk",
            "for at in /work /build /tmp; do head -c 4000000 /dev/zero > $at/file; done",
            marks=pytest.mark.slow,
        ),
        pytest.param("output", f"head -c 20000000 /dev/zero > {REPORT}", marks=pytest.mark.slow),
    ],
)
def test_each_limit_stops_a_command_and_is_named(open_sandbox, limit, command):
    with open_sandbox(**SMALL) as sandbox:
        sandbox.reset(NO_FILES)
        assert sandbox.run(["sh", "-c", command], seconds=120).stopped_by == limit


def test_a_command_within_the_limits_is_left_alone(open_sandbox):
    with open_sandbox(**SMALL) as sandbox:
        sandbox.reset(NO_FILES)
        command = "head -c 7000000 /dev/zero > file; for _ in $(seq 16); do sleep 60 & done"
        assert len(sh(sandbox, f'{command}; python3 -Sc \'b"x" * (40 << 20); print("x" * 999999)\'')) == 10**6


def test_a_kernel_that_limits_the_cpu_slows_a_command(open_sandbox):
    with open_sandbox(cpus=0.25) as sandbox:
        if "cpu" in sandbox.facts.not_enforced or "gvisor" in sandbox.facts.isolation:
            pytest.skip("there is no limit, or no clock that shows it")
        sandbox.reset(NO_FILES)
        code = "import time\nwhile time.process_time() < 0.3: pass"
        outcome = sandbox.run(["python3", "-Sc", code], seconds=120)
        assert outcome.ok
        assert outcome.seconds > 0.9


def test_a_kernel_that_limits_memory_counts_what_no_sample_sees(open_sandbox):
    with open_sandbox(**SMALL) as sandbox:
        if "memory" in sandbox.facts.not_enforced or "gvisor" in sandbox.facts.isolation:
            pytest.skip("no kernel would stop the command alone")
        sandbox.reset(NO_FILES)
        code = "import os; f = os.memfd_create('held')\nfor _ in range(400): os.write(f, bytes(1 << 20))"
        assert sandbox.run(["python3", "-Sc", code], seconds=120).stopped_by == "memory"


def test_facts_account_for_every_limit(sandbox):
    facts = sandbox.facts
    every = ["cpu", "disk", "memory", "output", "processes", "time"]
    assert sorted([*facts.enforced, *facts.not_enforced]) == every
    assert ("limits" in facts.isolation) == facts.not_enforced.keys().isdisjoint(
        {"memory", "cpu", "processes"}
    )
    assert os.geteuid() != 0 or "rootless" not in facts.isolation


def test_a_tree_past_the_disk_limit_names_the_setting(open_sandbox):
    with open_sandbox(**SMALL) as sandbox, pytest.raises(EnvironmentFailed, match=r"sandbox\.disk_mb"):
        sandbox.reset(Tree.of({f"file{number}": bytes(3 << 20) for number in range(5)}))


@pytest.mark.parametrize("means", ["kill", "stop"])
def test_an_ended_sandbox_is_an_error_and_never_a_result(open_sandbox, means):
    stop = threading.Event()
    with open_sandbox(stop=stop) as sandbox:
        sandbox.reset(NO_FILES)
        threading.Timer(0.1, sandbox.kill if means == "kill" else stop.set).start()
        with pytest.raises(SandboxLost):
            sandbox.run(["sleep", "600"], seconds=600)
        with pytest.raises(SandboxLost):
            sandbox.reset(NO_FILES)


def test_read_gives_regular_files_of_the_writable_places(sandbox):
    sandbox.reset(Tree.of({"a.xml": "a", "x/y/b.xml": "b", "x/c.txt": "c"}))
    sh(
        sandbox,
        ": > /build/e.xml; ln -s a.xml link.xml; ln -s x folder; mkfifo pipe.xml; chmod 0 x/y/b.xml x/y",
    )
    assert sandbox.read("/work/**/*.xml") == {"/work/a.xml": b"a", "/work/x/y/b.xml": b"b"}
    assert sandbox.read("/*/*.xml") == {"/work/a.xml": b"a", "/build/e.xml": b""}
    assert sandbox.read("/work/./x/**").keys() == {"/work/x/y/b.xml", "/work/x/c.txt"}
    for pattern in ("/work/folder/c.txt", "/etc/passwd", "/work/../etc/passwd", "/work", "/work/none"):
        assert sandbox.read(pattern) == {}
