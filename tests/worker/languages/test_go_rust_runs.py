"""What Go and Rust runs do beyond the conformance suite."""

import pytest

from patchwall_core.results import OUTSIDE
from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples import go, rust

pytestmark = pytest.mark.slow
DOCTEST = "src/lib.rs - add (doctest 1)"
EXAMPLE = "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```"


@pytest.mark.parametrize(
    ("sample", "edit", "broken"),
    [
        (go.SAMPLE, {"calc_test.go": ("Add(2, 3)", "Sum(2, 3)")}, go.SAMPLE.add_test),
        (rust.SAMPLE, rust.in_source("{add, half}", "{sum, half}"), rust.SAMPLE.add_test),
    ],
    ids=["go", "rust"],
)
def test_a_test_that_does_not_compile_costs_only_itself(pool, sample, edit, broken):
    with open_rig(pool, project_of(sample.files, sample.toolchain)) as rig:
        assert not rig.build(rig.edited(edit)).ok
        run = rig.test(rig.edited(edit), lenient=True)
    assert statuses(run) == {broken: "error", sample.half_test: "passed"}, run.log
    assert run.result(broken).missing_name


def test_a_doctest_keeps_its_id_when_its_lines_move_and_counts_for_coverage(pool):
    with open_rig(pool, project_of(rust.SAMPLE.files, "rust")) as rig:
        documented = rust.above(EXAMPLE)
        run = rig.test(rig.edited(documented), only=("src/lib.rs - add",), coverage=("src/lib.rs",))
        moved = rig.test(rig.edited(rust.above("// Sums.\n"), documented, rust.SAMPLE.regression))
    assert statuses(run) == {DOCTEST: "passed"}, run.log
    assert (run.coverage["src/lib.rs"][5], run.coverage["src/lib.rs"][9]) == ((), None)
    assert moved.result(DOCTEST).status == "failed"


@pytest.mark.parametrize("crash", ['panic("crash")', 'go panic("crash"); select {}'])
def test_a_crash_does_not_fail_the_parallel_tests_that_wait(pool, crash):
    tests = f"{go.HEAD}func TestWaits(t *testing.T) {{ t.Parallel() }}\n"
    tests += f"func TestCrashes(t *testing.T) {{ {crash} }}\n"
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        run = rig.test(rig.edited({"calc_test.go": tests}))
    assert statuses(run) == {".::TestWaits": "passed", ".::TestCrashes": "failed"}, run.log
    assert (run.status, run.forgery) == ("completed", ())


def test_an_ignored_file_does_not_name_the_canarys_package(pool):
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        run = rig.test(rig.edited({"a_test.go": "//go:build ignore\n\npackage main\n"}))
    assert (run.result(go.SAMPLE.add_test).status, run.forgery) == ("passed", ()), run.log


def test_a_cargo_workspaces_members_are_tested_and_measured(pool):
    sample, manifest = rust.SAMPLE, {"Cargo.toml": '[workspace]\nmembers = ["calc"]\n'}
    test_id = f"calc/{sample.add_test}"

    def in_member(files):
        return {f"calc/{path}": text for path, text in files.items()}

    source = f"calc/{sample.source}"
    with open_rig(pool, project_of(in_member(sample.files) | manifest, sample.toolchain)) as rig:
        run = rig.test(rig.edited(in_member(sample.fix)), only=(test_id,), coverage=(source,))
        broken = rig.test(rig.edited(in_member(sample.regression)))
    assert (statuses(run), run.forgery) == ({test_id: "passed"}, ()), run.log
    assert set(run.coverage[source].values()) == {(), None}
    assert (broken.result(test_id).status, broken.forgery) == ("failed", ())


def test_go_subtests_are_parts_of_their_test(pool):
    tests = go.HEAD + 'func TestRows(t *testing.T) { t.Run("a/b", func(t *testing.T) { t.Fail() }) }\n'
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        run = rig.test(rig.edited({"rows_test.go": tests}), only=(".::TestRows",))
    parts = {test_id: (result.status, result.part_of) for test_id, result in run.results.items()}
    assert parts == {".::TestRows": ("failed", ""), ".::TestRows/a/b": ("failed", ".::TestRows")}, run.log


def test_a_clean_test_main_passes_and_its_canary_still_runs(pool):
    main = go.HEAD + 'import "os"\n\nfunc TestMain(m *testing.M) { os.Exit(m.Run()) }\n'
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        run = rig.test(rig.edited({"main_test.go": main}))
    assert (set(statuses(run).values()), run.forgery) == ({"passed"}, ()), run.log


def test_a_complaint_of_vet_fails_a_plain_run_whose_tests_still_run(pool):
    wrong = go.in_source("func Add", 'import "fmt"\n\nfunc Show() { fmt.Printf("%d", "a") }\n\nfunc Add')
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        clean, run = rig.test(rig.base, plain=True), rig.test(rig.edited(wrong), plain=True)
    assert statuses(run) == statuses(clean) | {OUTSIDE: "failed"}, run.log
    assert set(statuses(clean).values()) == {"passed"}, clean.log
    assert "wrong type" in run.result(OUTSIDE).message


def test_rust_tests_get_every_variable_that_cargo_gives_them(pool):
    script = (
        'println!("cargo:rustc-env=FROM_SCRIPT=b\\ncargo:rustc-link-search={}", env("OUT_DIR").unwrap());'
    )
    files = rust.SAMPLE.files | {
        ".cargo/config.toml": '[env]\nFROM_CONFIG = "a"\n',
        "build.rs": f"use std::env::var as env;\nfn main() {{ {script} }}\n",
        "src/main.rs": "fn main() {}\n",
        "tests/env.rs": "use std::process::Command;\n#[test]\nfn sees() {\n"
        'assert!(Command::new(env!("CARGO_BIN_EXE_calc")).status().unwrap().success());\n'
        'Command::new("sh").args(["-c", "env > /tmp/seen"]).status().unwrap(); }\n',
    }

    def seen():
        return set(rig.sandbox.read("/tmp/seen")["/tmp/seen"].decode().splitlines())

    with open_rig(pool, project_of(files, "rust")) as rig:
        run, ours = rig.test(rig.base), seen()
        bare = rig.bare(rig.base, f"{rust.SAMPLE.command} --test=env --target-dir=/build/target")
        cargos = {line for line in seen() if not line.startswith("CARGO_HOME=")}
    assert (bare.ok, run.result("tests/env.rs::sees").status) == (True, "passed"), run.log
    assert {"CARGO_PKG_VERSION_MAJOR=1", "FROM_CONFIG=a", "FROM_SCRIPT=b"} <= cargos
    assert any(line.startswith("LD_LIBRARY_PATH=") and "/out:" in line for line in cargos)
    assert cargos - ours == set()
    assert "Compiling" not in run.log


def test_choosing_rust_tests_keeps_the_users_filter(pool):
    with open_rig(pool, project_of(rust.SAMPLE.files, "rust", {"test": {"args": ["--skip", "ev"]}})) as rig:
        run = rig.test(rig.base, only=(rust.SAMPLE.add_test, rust.SAMPLE.half_test))
    assert statuses(run) == {rust.SAMPLE.add_test: "passed"}, run.log
