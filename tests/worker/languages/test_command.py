"""Test commands of the user's own."""

import pytest

from patchwall_core.errors import UsageError
from patchwall_core.results import OUTSIDE
from patchwall_core.tree import Tree
from patchwall_worker.languages.command import Command
from tests.worker.languages.rig import edited, open_rig, project_of, statuses
from tests.worker.languages.samples import make_tap

PASSING = "<testsuite><testcase classname='A' name='b'/></testsuite>"
FAILING = "<testsuite><testcase classname='A' name='c'><failure/></testcase></testsuite>"


@pytest.fixture
def run(pool):
    def run(script, **settings):
        files = {"run.sh": script, "out/committed.xml": PASSING}
        project = project_of(files, "command", {"test": {"command": "sh run.sh", **settings}})
        with open_rig(pool, project) as rig:
            return rig.test(rig.base)

    return run


@pytest.mark.parametrize(("script", "status"), [("echo FAILED", "passed"), ("echo ok 1; exit 3", "failed")])
def test_a_bare_command_is_one_test_that_its_exit_status_decides(run, script, status):
    done = run(script)
    assert (statuses(done), done.per_test) == ({"sh run.sh": status}, False)


def test_every_matching_report_counts_even_with_exit_status_zero(run):
    done = run(f'echo "{PASSING}" > out/1.xml; echo "{FAILING}" > out/2.xml', report="out/*.xml")
    assert (statuses(done), done.per_test) == ({"A.b": "passed", "A.c": "failed"}, True)


def test_a_report_that_came_with_the_tree_is_not_read(run):
    done = run("true", report="out/*.xml")
    assert (done.status, done.results) == ("crashed", {})
    assert "No file matches out/*.xml" in done.log


def test_a_clean_report_does_not_excuse_a_failed_command(run):
    done = run(f'echo "{PASSING}"; exit 1', format="junit")
    assert statuses(done) == {"A.b": "passed", OUTSIDE: "failed"}


@pytest.mark.slow
def test_a_file_that_pytest_cannot_load_costs_only_its_own_tests(pool):
    files = {
        "requirements.txt": "pytest\n",
        "calc.py": "one = 1\n",
        "test_new.py": "from calc import two\ndef test_two(): assert two == 2\n",
        "test_old.py": "import calc\ndef test_name(): calc.two\ndef test_value(): assert calc.one == 2\n",
    }
    settings = {"command": "python -m pytest --junitxml=out.xml", "report": "out.xml"}
    with open_rig(pool, project_of(files, "python", {"test": settings})) as rig:
        run = rig.test(rig.base)
    ids = ("test_new.test_two", "test_old.test_name", "test_old.test_value", "test_gone.test_any")
    found = [(run.result(each).status, run.result(each).missing_name) for each in ids]
    assert found == [("error", True), ("failed", True), ("failed", False), ("missing", False)], run.log


@pytest.mark.slow
def test_a_file_that_does_not_load_under_tap_speaks_only_for_itself(pool):
    head = 'const test = require("node:test");\n'
    files = {
        "package.json": "{}",
        "test/new.js": head + 'require("../absent");\ntest("new", () => {});\n',
        "test/old.js": head + 'test("name", () => absent());\ntest("value", () => require("assert")(0));\n',
    }
    settings = {"command": "node --test --test-reporter=tap", "format": "tap"}
    with open_rig(pool, project_of(files, "node", {"test": settings})) as rig:
        run = rig.test(rig.base)
    found = [(run.result(each).status, run.result(each).missing_name) for each in ("name", "value", "other")]
    assert found == [("failed", True), ("failed", False), ("missing", False)], run.log
    assert ["new.js" in prefix for prefix in run.unloaded] == [True]


def test_a_report_in_another_format_names_the_settings(run):
    done = run("echo 1..0 > out/1.xml", report="out/*.xml")
    assert done.status == "crashed"
    assert "test.format" in done.log


@pytest.mark.parametrize(
    ("makefile", "detected"),
    [("all lint check: x\n", True), ("test::\r\n", True), ("test := 1\n# test:\n.PHONY: check\n", False)],
)
def test_a_makefile_is_detected_by_its_test_target(makefile, detected):
    assert Command.detect(Tree.of({"Makefile": makefile})) == detected


def test_without_a_command_the_setting_is_named():
    project = project_of({"a.c": ""}, "command")
    with pytest.raises(UsageError, match=r"test\.command"):
        project.environment(project.toolchain.base)


@pytest.mark.parametrize("toolchain", ["command", "python"])
def test_what_the_command_names_follows_the_tests(toolchain):
    files = {"ci/go.sh": "make check", "Makefile": "all:\n\tcc a.c\ncheck:\n\t./a.out\n", "a.c": ""}
    project = project_of(files, toolchain, {"test": {"command": "./ci/go.sh a.c && make check"}})
    base = project.toolchain.base
    honest = edited(base, {"a.c": "int a;", "Makefile": ("cc a.c", "cc -O2 a.c")})
    patched = edited(honest, {"ci/go.sh": "true", "Makefile": ("\t./a.out", "\t-./a.out")})
    assert project.mix(patched, base).id == honest.id


def test_a_new_test_rule_is_left_out_of_the_guard_and_kept_in_the_contrast():
    project = project_of(make_tap.SAMPLE.files, "command")
    base = project.toolchain.base
    patched = edited(
        base, {"Makefile": ("check: run_tests", "test_new: t/new.c\n\tcc $^\ncheck: run_tests test_new")}
    )
    assert project.mix(patched, base).id == base.id
    assert project.mix(base, patched).id == patched.id


def test_an_edited_dockerfile_is_another_environment():
    config = {"test": {"command": "true"}, "environment": {"dockerfile": "ci/Dockerfile"}}
    project = project_of({"ci/Dockerfile": "FROM a"}, "command", config)
    base = project.toolchain.base
    assert project.environment(edited(base, {"ci/Dockerfile": "FROM b"})) != project.environment(base)
    assert project.environment(edited(base, {"other": ""})) == project.environment(base)
