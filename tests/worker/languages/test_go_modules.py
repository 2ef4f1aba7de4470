"""Go projects of several modules, with libraries and toolchains from the real proxy."""

import pytest

from patchwall_core.errors import EnvironmentFailed
from tests.worker.languages.rig import open_rig, project_of, statuses
from tests.worker.languages.samples import go

pytestmark = pytest.mark.slow
UUID_SUMS = """\
github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=
"""
CALC = {f"calc/{path}": text for path, text in go.SAMPLE.files.items()}
BROKEN = {
    "old/go.mod": "module old\n",
    "old/a.go": "package calc\n\nvar _ = gone\n",
    "old/a_test.go": go.HEAD,
}
REPLACED = "require example.invalid/calc v0.0.0\nreplace example.invalid/calc => ../calc\n"


def user(folder, lines=""):
    """A module that needs a library and its sibling."""
    return {
        f"{folder}/go.mod": f"module {folder}\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n{lines}",
        f"{folder}/go.sum": UUID_SUMS,
        f"{folder}/a_test.go": f'{go.HEAD}import "github.com/google/uuid"\nimport "example.invalid/calc"\n'
        + go.case("Add", "calc.Add(int(uuid.Nil.ID()), 3) != 3")
        + go.case("Even", "calc.Half(8) != 4"),
    }


@pytest.mark.parametrize(
    "top",
    [
        {"go.work": "go 1.19\n\nuse (\n\t./calc\n\t./listed\n)\n", **user("listed")},
        {"go.mod": "module top\n"},
    ],
    ids=["go.work", "go.mod"],
)
def test_every_module_is_tested_with_its_libraries_and_its_patched_sibling(pool, top):
    with open_rig(pool, project_of(CALC | user("apart", REPLACED) | top, "go")) as rig:
        edits = {"calc/calc.go": ("a + b", "a - b"), "apart/a_test.go": ("Half", "Third")}
        run = rig.test(rig.edited(edits), lenient=True)
        measured = rig.test(rig.base, only=("apart::TestAdd",), coverage=("calc/calc.go",))
    folders = ["calc", "apart", *(["listed"] if "go.work" in top else [])]
    expected = {f"{f}::Test{name}": s for f in folders for name, s in (("Add", "failed"), ("Even", "passed"))}
    assert (statuses(run), run.forgery) == (expected | {"apart::TestEven": "error"}, ()), run.log
    assert statuses(measured) == {"apart::TestAdd": "passed"}, measured.log
    assert [measured.coverage["calc/calc.go"][line] for line in (4, 8)] == [(), None]


def test_a_nested_module_that_was_broken_costs_only_itself_until_a_patch_changes_it(pool):
    with open_rig(pool, project_of(go.SAMPLE.files, "go")) as rig:
        project = project_of(go.SAMPLE.files | BROKEN, "go")
        rig.project, base = project, project.toolchain.base
        run = rig.test(base, lenient=True)
        changed = rig.build(base.with_files({"old/b.go": "package calc\n"}), lenient=True)
    assert (run.result(go.SAMPLE.add_test).status, list(run.unloaded)) == ("passed", ["old::"]), run.log
    assert not changed.ok
    assert "old/a.go:3" in changed.output


def asking_for(version):
    return go.SAMPLE.files | {"go.mod": f"module example.invalid/calc\n\ngo {version}\n"}


def test_a_newer_go_comes_from_the_proxy(pool):
    test = f'{go.HEAD}import "runtime"\n' + go.case("Version", 'runtime.Version() != "go1.25.1"')
    with open_rig(pool, project_of(asking_for("1.25.1") | {"calc_test.go": test}, "go")) as rig:
        run = rig.test(rig.base, coverage=("calc.go",))
    assert statuses(run) == {".::TestVersion": "passed"}, run.log
    assert set(run.coverage["calc.go"].values()) == {None}


def test_a_go_that_cannot_be_had_names_the_line_to_add(pool):
    project = project_of(asking_for("1.25.1"), "go", {"environment": {"variables": {"GOPROXY": "off"}}})
    with pytest.raises(EnvironmentFailed) as raised, open_rig(pool, project):
        pass
    assert "go1.25.1" in raised.value.message
    assert 'image = "golang:' in raised.value.advice
