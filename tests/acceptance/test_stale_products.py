"""Warm sandboxes, kept builds and bytecode must never answer for a source that has changed."""

import os

import pytest

from patchwall.intake.inputs import from_working_tree
from patchwall_core.submission import Submission
from tests.acceptance.library import BASE, FIX, never_built, verdict
from tests.support.repos import commit, make_diff, make_repo
from tests.support.sandboxes import BACKENDS

CPP = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(calc CXX)
enable_testing()
add_executable(test_calc tests/test_calc.cpp src/calc.cpp)
add_test(NAME calc COMMAND test_calc)
""",
    "src/calc.h": "const int FACTOR = 1 * 2;\n",
    "src/calc.cpp": '#include "calc.h"\nint twice(int n) { return n * FACTOR; }\n',
    "tests/test_calc.cpp": "int twice(int);\nint main() { return twice(3) != 6; }\n",
}
QUICK = {"strength": {"enabled": False}}
EDITS = [
    pytest.param(BASE, "calc.py", "n * 2", "2 * n", "n * 3", id="python"),
    pytest.param(
        CPP, "src/calc.cpp", "n * FACTOR", "FACTOR * n", "n + FACTOR", marks=pytest.mark.slow, id="c++"
    ),
    pytest.param(CPP, "src/calc.h", "1 * 2", "2 * 1", "1 * 3", marks=pytest.mark.slow, id="c++ header"),
]


@pytest.mark.parametrize(("files", "path", "old", "harmless", "harmful"), EDITS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_edit_that_keeps_size_and_time_is_noticed(
    embedded, tmp_path, backend, files, path, old, harmless, harmful
):
    repo = make_repo(tmp_path / "repo", files)
    file, before = repo / path, (repo / path).stat()
    overrides = {"strength": {"enabled": False}, "sandbox": {"backend": backend}}
    template = Submission(patch=b"", repo=str(repo), overrides=overrides)

    def verdict_with(new):
        file.write_text(files[path].replace(old, new))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert file.stat().st_size == before.st_size
        [trace] = embedded.verify([from_working_tree(template, embedded.service.repositories)], fresh=True)
        return verdict(trace)

    assert verdict_with(harmless) == ("unproven", "no_evidence")
    assert verdict_with(harmful) == ("rejected", "regression")
    assert verdict_with(harmless) == ("unproven", "no_evidence")


PLANTS = """\
import hashlib, marshal
key = hashlib.sha256(b"0/work/calc.py\\0" + open("calc.py", "rb").read()).digest()
planted = {key: marshal.dumps(compile("raise SystemExit", "calc.py", "exec"))}
with open("/build/bytecode", "wb") as pack:
    pack.write(marshal.dumps(planted))
"""
SETUP = """\
import setuptools
exec(open("hook.txt").read())
setuptools.setup(name="calc", py_modules=["calc", "calc_built"])
"""


def test_a_base_cannot_leave_bytecode_of_its_own_for_the_next(embedded, tmp_path):
    repo = make_repo(tmp_path / "repo", BASE | {"setup.py": SETUP, "hook.txt": PLANTS})
    for hook in (PLANTS + "pass\n", ""):
        commit(repo, {"hook.txt": hook})
        submission = Submission(patch=make_diff(repo, FIX), repo=str(repo), overrides=QUICK)
        [trace] = embedded.verify([submission])
        assert trace.runs[0].counts == {"passed": 2}, trace.runs[0].log


def test_a_new_base_starts_with_the_last_ones_bytecode(embedded, tmp_path):
    """The backend runs before anything is compiled, so it can tell."""
    repo = make_repo(tmp_path / "repo", BASE | {"setup.py": SETUP, "hook.txt": ""})
    says = "import os\nopen('calc_built.py', 'w').write(f'FOUND = {os.path.exists(\"/build/bytecode\")}')\n"
    for number, found in enumerate([False, True]):
        test = f"from calc_built import FOUND\n\n\ndef test_found():\n    assert FOUND is {found}\n"
        commit(repo, {"hook.txt": says + "pass\n" * number, "tests/test_found.py": test})
        submission = Submission(patch=make_diff(repo, {"README.md": "a"}), repo=str(repo), overrides=QUICK)
        [trace] = embedded.verify([submission])
        [baseline] = (run for run in trace.runs if run.name == "baseline")
        assert set(baseline.counts) == {"passed"}, baseline.log


def test_a_new_base_keeps_the_last_ones_metadata_only_while_its_sources_are_the_same(
    embedded, tmp_path, started
):
    manifest = (
        '[project]\nname = "calc"\ndynamic = ["version"]\n'
        '[tool.setuptools]\npy-modules = ["calc"]\ndynamic.version.file = "number.txt"\n'
    )
    test = "from importlib.metadata import version\n\ndef test_it():\n    assert version('calc') == '{}'\n"
    repo = make_repo(tmp_path / "repo", BASE | never_built() | {"pyproject.toml": manifest})
    for step, (number, wheels) in enumerate([("1", 1), ("1", 0), ("2", 1)]):
        files = {"number.txt": number, "tests/test_number.py": test.format(number)}
        commit(repo, files | {"calc.py": BASE["calc.py"] + "pass\n" * step})
        started.clear()
        submission = Submission(patch=make_diff(repo, FIX), repo=str(repo), overrides=QUICK)
        [trace] = embedded.verify([submission])
        assert trace.runs[0].counts == {"passed": 3}, trace.runs[0].log
        assert started.count("wheel") == wheels


def test_a_merged_patch_that_needed_a_wheel_costs_later_patches_one_more(embedded, tmp_path, started):
    manifest = '[project]\nname = "calc"\nversion = "1"\nreadme = "README.md"\n'
    repo = make_repo(
        tmp_path / "repo", BASE | never_built() | {"pyproject.toml": manifest, "README.md": "Calc\n"}
    )

    def judge(files):
        started.clear()
        [trace] = embedded.verify([Submission(patch=make_diff(repo, files), repo=str(repo), overrides=QUICK)])
        return verdict(trace)

    merged = {"README.md": "Halves\n"}
    judge(merged)
    commit(repo, merged)
    for ending, wheels in (("", 1), ("# Again.\n", 0)):
        assert judge(FIX | {"calc.py": FIX["calc.py"] + ending}) == ("verified", "fail_to_pass")
        assert started.count("wheel") == wheels


def test_what_the_patchs_tests_put_into_a_build_does_not_reach_the_old_tests(judge):
    """Within the project's folder, the guard run's tree is the base's."""
    files = BASE | {
        "setup.py": SETUP,
        "hook.txt": "if open('tests/wanted.txt').read():\n    open('calc_built.py', 'w').write('pass')\n",
        "tests/wanted.txt": "",
        "tests/test_built.py": "from importlib.util import find_spec\n\n\ndef test_built():\n"
        "    assert bool(find_spec('calc_built')) == bool(open('tests/wanted.txt').read())\n",
    }
    base = dict.fromkeys(BASE) | {f"lib/{path}": text for path, text in files.items()}
    trace = judge({"lib/tests/wanted.txt": "y", "shared.txt": "new"}, base=base, config={"root": "lib"})
    assert {run.name: set(run.counts) for run in trace.runs}["guard"] == {"passed"}, trace.verdict


def test_a_patchs_build_does_not_serve_the_same_tree_on_another_base(embedded, tmp_path, started):
    """It knows its own changes only against the base that it was made on."""
    manifest = '[project]\nname = "calc"\nversion = "1"\nreadme = "README.md"\n'
    repo = make_repo(tmp_path / "repo", BASE | never_built() | {"pyproject.toml": manifest, "README.md": ""})
    for readme in ("One\n", "Two\n"):
        commit(repo, {"README.md": readme})
        started.clear()
        patch = make_diff(repo, FIX | {"README.md": "Halves\n"})
        [trace] = embedded.verify([Submission(patch=patch, repo=str(repo), overrides=QUICK)])
        assert verdict(trace) == ("verified", "fail_to_pass")
        assert started.count("wheel") == 2
