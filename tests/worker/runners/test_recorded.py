"""Runners on output that the real tools wrote."""

import json
from pathlib import Path

from patchwall_worker.runners.formats.cargo import MESSAGES
from patchwall_worker.sandbox.protocol import WORK, Outcome
from tests.support.scripted import Script
from tests.worker.languages.rig import project_of, statuses

GO_EVENTS = (Path(__file__).parent / "go_test_events.jsonl").read_bytes()
GO_FILES = {
    "go.mod": "module m\n",
    "a/a_test.go": "package a\n"
    + "".join(f"func Test{name}(t *T) {{}}\n" for name in ("First", "Panics", "Last")),
}
LIBTEST_EVENTS = b"""\
{ "type": "suite", "event": "started", "test_count": 4 }
{ "type": "test", "event": "started", "name": "a" }
{ "type": "test", "name": "a", "event": "ok" }
{ "type": "test", "event": "started", "name": "b" }
{ "type": "test", "name": "b", "event": "ignored" }
{ "type": "test", "event": "started", "name": "c" }
"""
ARTIFACT = {
    "reason": "compiler-artifact",
    "manifest_path": f"{WORK}/Cargo.toml",
    "target": {"kind": ["lib"], "name": "r", "src_path": f"{WORK}/src/lib.rs"},
    "profile": {"test": True},
    "executable": "/build/target/debug/deps/r",
}


def replay(script, files, toolchain):
    language = project_of(files, toolchain).toolchain
    return script.drive(*language.runners(language.base, WORK))


def test_go_reports_each_package_for_itself_and_runs_what_a_panic_left():
    run = replay(script := Script(Outcome(1, report=GO_EVENTS)), GO_FILES, "go")
    assert statuses(run) == {
        "a::TestFirst": "passed",
        "a::TestPanics": "failed",
        "b::TestRows": "passed",
        "b::TestRows/one": "skipped",
    }
    assert "boom" in run.results["a::TestPanics"].message
    assert "undefined: gone" in run.unloaded["c::"]
    assert script.started[1].endswith("-run=^(Test|TestLast)$ ./a")


def test_go_without_events_has_crashed():
    assert replay(Script(Outcome(1, "go: no such flag")), GO_FILES, "go").status == "crashed"


def test_rust_blames_the_running_test_for_an_abort_and_skips_what_is_done():
    script = Script(Outcome(101, report=LIBTEST_EVENTS), files={MESSAGES: json.dumps(ARTIFACT).encode()})
    run = replay(script, {"Cargo.toml": "", "src/lib.rs": ""}, "rust")
    assert statuses(run) == {"src/lib.rs::a": "passed", "src/lib.rs::b": "skipped", "src/lib.rs::c": "failed"}
    assert script.started[1].endswith("--skip=a --skip=b --skip=c")
    assert run.status == "crashed", "The second start reported nothing, although its status was 0."


def test_ctest_without_a_listing_has_crashed():
    run = replay(Script(Outcome(0, report=b"No tests were found")), {"CMakeLists.txt": ""}, "cpp")
    assert (run.status, "did not list the tests" in run.log) == ("crashed", True)
