"""Which projects of a repository a patch is tested in, and with which settings."""

import pytest

from patchwall.intake.ci import Ci
from patchwall.intake.configuration import configure, configure_other
from patchwall.intake.parts import Parts
from patchwall_core.submission import HiddenChecks, Submission
from patchwall_core.tree import Tree
from tests.support.traces import PROOF, finished

NO_CHECKS = HiddenChecks()


def python(folder, rest=""):
    files = {
        "pyproject.toml": f'[project]\nname = "{folder or "top"}"\n{rest}\n',
        "code.py": "",
        "tests/test_a.py": "",
    }
    return {f"{folder}/{path}".lstrip("/"): text for path, text in files.items()}


def node(folder, code="", rest=""):
    files = {"package.json": f'{{"scripts": {{"test": "jest"}}{rest}}}', "code.js": code, "code.test.js": ""}
    return {f"{folder}/{path}".lstrip("/"): text for path, text in files.items()}


def parts_of(files, *changed, hidden=NO_CHECKS):
    base = Tree.of(files)
    main = configure(base, Submission(patch=b""))
    under = Ci(base).under
    parts = Parts(base, under(main), lambda *p: under(configure_other(base, main, *p, (None,) * 3, None)))
    return parts.of(base.with_files(dict.fromkeys(changed, "changed")), hidden) if parts else None


def due(*arguments, **named):
    return [part.name for part in parts_of(*arguments, **named) if part.config]


MIXED = {
    **python("api", 'dependencies = ["lib"]'),
    **python("lib"),
    **python("cli", 'dependencies = ["api"]'),
    **node("web", 'import rates from "../shared/rates"'),
    "svc/go.mod": "module svc\nreplace x => ../kit\n",
    "svc/a_test.go": "",
    "kit/go.mod": "module x\n",
    "kit/a_test.go": "",
    "shared/rates.js": "",
    "lib/examples/demo/pyproject.toml": "",
}


@pytest.mark.parametrize(
    "top", [{}, {"package.json": '{"devDependencies": {"husky": "9"}}'}], ids=["bare", "tools"]
)
@pytest.mark.parametrize(
    ("changed", "tested"),
    [
        (["web/code.js"], "web"),
        (["lib/code.py"], "api cli lib"),
        (["api/code.py", "web/README.md", "README.md"], "api cli"),
        (["lib/tests/test_a.py"], "lib"),
        (["kit/a.go"], "kit svc"),
        (["web/README.md"], "web"),
        (["settings.json"], "api cli kit lib svc web"),
    ],
)
def test_the_changed_projects_and_their_users_are_tested(top, changed, tested):
    assert sorted(due(MIXED | top, *changed)) == tested.split()


def test_shared_code_goes_to_its_users_and_stray_code_is_not_lost():
    [web] = [part for part in parts_of(MIXED, "shared/rates.js", "stray/x.py") if part.config]
    assert (web.name, web.uses, web.paths) == ("web", ("shared/rates.js",), ("stray/x.py",))


@pytest.mark.parametrize(
    "files",
    [
        node("", rest=', "workspaces": ["p/*"]') | node("p/a") | node("p/b"),
        node("") | {"esm/package.json": '{"type": "module"}', "esm/a.test.js": ""},
        python("", '[tool.uv.workspace]\nmembers = ["a"]') | python("a"),
        python("") | {"assets/package.json": "{}"} | python("tests/fixture"),
        {"Cargo.toml": '[workspace]\nmembers = ["a"]', "a/Cargo.toml": "", "a/src/lib.rs": "#[test]"},
        {"go.mod": "module a", "a_test.go": "", "b/go.mod": "module b", "b/b_test.go": ""},
        {"CMakeLists.txt": "project(a)", "b/CMakeLists.txt": "project(b)", "b/test.c": ""},
    ],
    ids=["npm", "module type", "uv", "no tests", "cargo", "go", "cmake"],
)
def test_a_workspace_is_one_project(files):
    assert parts_of(files, "x") is None


def test_a_project_inside_another_is_tested_by_its_own_runner_alone():
    top, inner = parts_of(python("") | python("plugin"), "plugin/code.py")
    assert (top.uses, top.config.test.args, inner.paths) == (
        ("plugin/code.py",),
        ("--ignore=plugin",),
        top.uses,
    )


def test_two_languages_may_share_a_folder():
    files = python("") | node("")
    assert (due(files, "code.py"), due(files, "code.js")) == (["."], [".", ". (node)"])


def test_a_hidden_test_is_run_in_its_project():
    hidden = HiddenChecks(files={"web/secret.test.js": b""})
    assert due(MIXED, "cli/code.py", hidden=hidden) == ["cli", "web"]


def test_a_skipped_projects_changes_are_left_for_another_to_name():
    parts = parts_of(MIXED | {"patchwall.toml": 'skip_projects = ["lib", "cli"]'}, "lib/code.py")
    assert [(part.name, part.paths) for part in parts if part.config] == [("api", ("lib/code.py",))]


def test_each_project_has_its_own_settings_and_the_patch_one_set_of_rules():
    files = MIXED | {
        "patchwall.toml": "budget.test_seconds = 5\nenvironment.variables.A = 'b'",
        "api/patchwall.toml": "test.args = '-a'",
        "cli/patchwall.toml": "test.args = '-c'\nbudget.test_seconds = 99",
    }
    found = {part.name: part.config for part in parts_of(files, "lib/code.py") if part.config}
    assert {name: config.test.args for name, config in found.items()} == {
        "api": ("-a",),
        "cli": ("-c",),
        "lib": (),
    }
    assert {(c.budget.test_seconds, c.environment.variables["A"]) for c in found.values()} == {(5, "b")}


def test_the_roots_settings_are_not_another_projects():
    files = MIXED | {"patchwall.toml": "root = 'web'\ntest.command = 'make'"}
    [kit, _] = [part.config for part in parts_of(files, "kit/a.go") if part.config]
    assert (kit.root, kit.toolchain, kit.test.command) == ("kit", "go", None)


def test_a_change_to_a_skipped_project_is_not_verified_by_a_fix_beside_it():
    files = python("") | node("") | {"patchwall.toml": 'skip_projects = [". (node)"]'}
    assert finished(PROOF, projects=parts_of(files, "code.py")).verdict.outcome == "verified"
    trace = finished(PROOF, projects=parts_of(files, "code.py", "code.js"))
    assert trace.verdict.reason == "untestable_here"


def test_tests_in_a_language_that_we_do_not_know_do_not_make_the_top_a_project():
    files = python("python") | node("js") | {"php/composer.json": "{}", "php/tests/ATest.php": ""}
    assert [part.name for part in parts_of(files, "python/code.py")] == ["js", "python"]


def test_javascript_beside_a_server_uses_only_the_files_of_it_that_it_names():
    files = python("") | node("") | {"web/a.test.js": 'read("../templates/a.html")', "templates/a.html": ""}
    assert (due(files, "code.py"), due(files, "templates/a.html")) == (["."], [".", ". (node)"])
