"""What is read from a project's files, without a sandbox."""

import json
import shlex
import tomllib
from textwrap import dedent

import pytest

from patchwall_core.config import Config
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_worker.languages.python import Python
from patchwall_worker.project import Project

PROJECT = '[project]\nname = "calc"\nversion = "1"\n'


def toolchain(files):
    return Python(Tree.of(files), Config())


def plan_of(files):
    return json.loads(shlex.split(toolchain(files).environment(Tree.of(files)).setup[0])[-1])


def pyproject(text):
    return {"pyproject.toml": PROJECT + dedent(text)}


NEEDS = {
    "extras": pyproject("""
        dependencies = ["a"]
        optional-dependencies = {tests = ["calc[x]", "pytest"], x = ["b"], docs = ["no"]}
    """),
    "groups": pyproject("""
        [dependency-groups]
        test = ["a", {include-group = "more"}]
        more = ["b", {include-group = "test"}]
        dev = ["no"]
    """),
    "uv's default groups": pyproject("""
        [dependency-groups]
        test = ["a"]
        drivers = ["b", "ruff"]
        other = ["no"]
        [tool.uv]
        default-groups = ["test", "drivers"]
    """),
    "dev without linters": pyproject('[tool.uv]\ndev-dependencies = ["a", "b", "ruff", "mypy>=1"]'),
    "pdm": pyproject('[tool.pdm.dev-dependencies]\ntest = ["a", "b"]\nlint = ["no"]'),
    "hatch": pyproject(
        'optional-dependencies.x = ["b"]\n[tool.hatch.envs.test]\ndependencies = ["a"]\nfeatures = ["x"]'
    ),
    "poetry": {
        "pyproject.toml": dedent("""
            [tool.poetry]
            name = "calc"
            dependencies = {python = "^3.9", a = "*", no = {version = "1", optional = true}}
            group.test.dependencies.b = "*"
        """)
    },
    "flit": {
        "pyproject.toml": '[tool.flit.metadata]\nmodule = "c"\nrequires = ["a"]\nrequires-extra.test = ["b"]'
    },
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires =\n a\n[options.extras_require]\ntesting = b"},
    "setup.py": {"setup.py": "NEEDS = ['a']\nsetup(name='c', install_requires=NEEDS, tests_require=['b'])"},
    "tox": {
        "tox.ini": "[testenv]\ndeps =\n a\n py27: no\n -r{toxinidir}/ci/more.txt\n[testenv:lint]\ndeps = no",
        "ci/more.txt": "b",
    },
    "tox's factors and references": {
        "tox.ini": dedent("""
            [tox]
            envlist = py{310,311}-dj{42, 52,main}, lint
            [base]
            deps = a
            [testenv]
            deps =
                {[base]deps}
                dj{51,52}-!pypy: b
                dj42,djmain: no
                py310: no
        """)
    },
    "nox": pyproject('optional-dependencies.x = ["b"]')
    | {
        "noxfile.py": dedent("""
            @nox.session
            def lint(session):
                session.install("no")
            @nox.session(python=VERSIONS)
            def unit(session):
                session.install("-e", ".[x]", "-r", "ci/more.txt")
                session.run("pytest", *session.posargs)
        """),
        "ci/more.txt": "a",
    },
    "hatch's inheritance": pyproject(
        '[tool.hatch.envs]\ndefault.dependencies = ["a"]\ntest.extra-dependencies = ["b"]'
    ),
    "requirements": {
        "requirements.txt": "a  # why\n-e .\n",
        "requirements/tests.txt": "-r ../requirements.txt\n-r tests.txt\nb \\\n  --hash=sha256:00\n",
        "requirements/docs.txt": "no",
    },
    "as Windows saves them": {
        "requirements.txt": "a\r\n".encode("utf-16"),
        "pyproject.toml": '[dependency-groups]\r\ntest = ["b"]\r\n'.encode("utf-8-sig"),
    },
}


@pytest.mark.parametrize("kind", NEEDS)
def test_dependencies_are_found_wherever_they_are_declared(kind):
    plan = plan_of(NEEDS[kind])
    assert sorted(plan["required"] + plan["wanted"]) == ["a", "b", "pytest>=7"]


def test_poetrys_constraints_keep_their_meaning():
    table = 'a = "^1.2.3"\nb = "^0.2"\nc = "~1.2"\nd = {version = "2.*", python = "<3.9", extras = ["x"]}'
    table += (
        '\ne = {version = "^306", platform = "win32"}\nf = {version = "1 || 2", python = "<3.8 || >=3.12"}'
    )
    plan = plan_of(
        {"pyproject.toml": f'[tool.poetry.dependencies]\npython = "~3.9 || ^3.13"\ng = 3\n{table}'}
    )
    assert plan["required"][:-1] == [
        "a (>=1.2.3,<2.0.0)",
        "b (>=0.2,<0.3)",
        "c (>=1.2,<1.3)",
        'd[x] (==2.*) ; python_version < "3.9"',
        'e (>=306,<307) ; sys_platform == "win32"',
        'f (==2) ; python_version < "3.8" or python_version >= "3.12"',
    ]
    assert plan["pythons"] == ["3.13", "3.14", "3.9", "3.15"]


def test_constraints_pin_versions_and_count_as_a_manifest():
    files = {"requirements.txt": "-c ci/pins.txt\na", "ci/pins.txt": "a==1\nb==2"}
    plan = plan_of(files)
    assert (plan["required"], plan["pins"]) == (["a", "pytest>=7"], ["a==1", "b==2"])
    assert "ci/pins.txt" in toolchain(files).dependencies(Tree.of(files))


def test_a_lock_file_pins_what_it_settles():
    entry = '[[package]]\nname = "{}"\nversion = "{}"\nsource = {{{} = "x"}}\n'.format
    lock = entry("a", 1, "registry") + entry("b", 1, "registry") + entry("b", 2, "registry")
    assert plan_of({"uv.lock": lock + entry("calc", 1, "editable")})["pins"] == ["a==1"]


def test_the_tests_imports_imply_extras_and_well_known_libraries_but_no_stranger():
    files = pyproject('optional-dependencies = {yaml = ["PyYAML", "a"], other = ["no"]}')
    files["tests/test_a.py"] = "import yaml\nfrom hypothesis import given\nimport stranger"
    assert plan_of(files)["wanted"] == ["PyYAML", "a", "hypothesis"]


def test_options_imply_their_plugins():
    files = {"setup.cfg": "[tool:pytest]\naddopts = --cov=calc -n auto\nasyncio_mode = auto"}
    assert plan_of(files)["wanted"] == ["pytest-asyncio", "pytest-cov", "pytest-xdist"]


@pytest.mark.parametrize(
    ("files", "first"),
    [
        (pyproject('requires-python = ">=3.9"'), []),
        (pyproject('requires-python = ">=3.12.2"'), ["3.12"]),
        (pyproject('requires-python = "<3.10"'), ["3.9"]),
        ({".python-version": "3.13.1\n"}, ["3.13"]),
    ],
)
def test_the_python_that_the_project_asks_for(files, first):
    assert plan_of(files)["pythons"][:1] == first


def test_a_python_that_the_runner_cannot_use_is_refused_with_the_setting():
    with pytest.raises(EnvironmentFailed, match=r"asks for Python <3\.6.*environment\.python"):
        plan_of(pyproject('requires-python = "<3.6"'))


def test_projects_that_need_only_pytest_share_an_environment():
    trees = [
        Tree.of({"pyproject.toml": '[project]\nname = "a"\nversion = "2"', "a.py": "", "test_a.py": ""}),
        Tree.of(pyproject('optional-dependencies.test = ["pytest"]') | {"src/calc.py": ""}),
    ]
    first, second = (Project(tree, Config(toolchain="python")).environment(tree) for tree in trees)
    assert first == second


def test_dependencies_change_with_a_requirement_and_not_with_the_version():
    def dependencies(version, needs):
        tree = Tree.of(
            {"pyproject.toml": f'[project]\nname = "c"\nversion = "{version}"\ndependencies = {needs}'}
        )
        return Python(tree, Config()).dependencies(tree)

    assert dependencies(1, ["a", "b"]) == dependencies(2, ["b", "a"]) != dependencies(1, ["a"])


@pytest.mark.parametrize(
    "junk", ["[", "project = 3\ntool = []", "[project]\ndependencies = 3\nname = []", "\0"]
)
def test_malformed_manifests_read_as_empty(junk):
    names = ("pyproject.toml", "setup.cfg", "tox.ini", "uv.lock", "hatch.toml")
    assert plan_of(dict.fromkeys(names, junk))["required"] == ["pytest>=7"]


@pytest.mark.parametrize(
    ("files", "is_python"),
    [
        (["calc.py"], True),
        (["setup.py", "Makefile"], True),
        (["setup.py", "CMakeLists.txt", "tests/test_a.py"], True),
        (["CMakeLists.txt", "tools/test_format.py"], False),
        (["Makefile", "main.c", "scripts/release.py"], False),
    ],
)
def test_detection(files, is_python):
    assert Python.detect(Tree.of(dict.fromkeys(files, "def test_it(): pass"))) is is_python


def test_roles():
    test = "def test_it(): pass"
    base = {"pkg/test_utils.py": "def helper(): pass", "pkg/test_core.py": test, "pkg/a/test/test_a.py": test}
    expected = {
        "test": "tests/data/a.json test/util.py pkg/tests/a.py pkg/test_core.py pkg/test_new.py conftest.py "
        "pkg/conftest.py pytest.ini .pytest.ini pytest.toml pkg/a/test/helper.py testing/helper.py",
        "source": "pkg/testing.py pkg/testing/tools.py pkg/test/client.py pkg/test_utils.py pkg/latest.py "
        "pkg/test.py setup.py README.md",
        "mixed": "pyproject.toml setup.cfg tox.ini",
    }
    role = toolchain(base).role
    for wanted, paths in expected.items():
        assert {path: role(path) for path in paths.split()} == dict.fromkeys(paths.split(), wanted)


@pytest.mark.parametrize(
    ("files", "role"),
    [
        ({}, "test"),
        (pyproject('[tool.setuptools]\npackages = ["calc", "specs"]'), "source"),
        (pyproject("[tool.setuptools.packages.find]"), "source"),
        (pyproject('[tool.setuptools.packages.find]\nexclude = ["specs*"]'), "test"),
        (pyproject('[tool.hatch.build]\ninclude = ["/specs/**"]'), "source"),
        ({"setup.py": "setup(packages=find_packages(exclude=['tests', '*.tests']))"}, "source"),
        ({"setup.py": "setup(packages=find_packages(exclude=['specs']))"}, "test"),
        ({"setup.cfg": "[options]\npackages = calc, specs"}, "source"),
        ({"setup.cfg": "[options]\npackages = find:", "specs/test_a.py": "def test_a(): pass"}, "test"),
        ({"calc/order.py": "from specs import (\n    limits,\n)"}, "source"),
        ({"run_tests.py": "import specs.limits"}, "test"),
    ],
)
def test_what_is_shipped_or_imported_is_source_whatever_its_name(files, role):
    python = toolchain({"calc/__init__.py": "", "specs/__init__.py": "", "specs/limits.py": ""} | files)
    assert [python.role(f"specs/{name}") for name in ("limits.py", "new.py", "a.json")] == [role] * 3


def test_the_only_package_is_source_even_without_a_manifest():
    files = {"specs/__init__.py": "", "specs/core.py": "", "tests/test_a.py": "def test_a(): pass"}
    assert toolchain(files).role("specs/core.py") == "source"


def test_modules_named_like_tests_that_the_source_imports():
    base = {
        "calc/__init__.py": "from .ab_test import test_split",
        "calc/ab_test.py": "from .tests import rules\ndef test_split(): pass",
        "calc/tests/rules.py": "",
        "calc/tests/helper.py": "",
        "calc/tests/test_a.py": "def test_a(): pass",
    }
    python, tree = toolchain(base), Tree.of(base)
    assert [python.role(path) for path in base] == ["source", "source", "source", "test", "test"]
    patched = tree.with_files({"calc/__init__.py": "import specs.new", "specs/new.py": ""})
    assert "specs/new.py" in python.mix(patched, tree)


def test_a_new_module_that_is_only_named_like_a_test_stays_in_the_guard_tree():
    added = {"pkg/test_support.py": "def helper(): pass", "pkg/test_new.py": "def test_it(): pass"}
    assert list(toolchain({}).mix(Tree.of(added), Tree.of({}))) == ["pkg/test_support.py"]


def mixed(path, source, tests):
    trees = [Tree.of({} if text is None else {path: text}) for text in (source, tests)]
    return toolchain({}).mix(*trees).text(path)


def test_the_runners_settings_follow_the_tests_and_the_rest_follows_the_source():
    base = PROJECT + '[tool.pytest.ini_options]\naddopts = "-q"\n[tool.ruff]\nfix = false'
    patched = base.replace('"1"', '"2"').replace("-q", "-k nothing").replace("false", "true")
    assert tomllib.loads(mixed("pyproject.toml", patched, base)) == tomllib.loads(
        patched.replace("-k nothing", "-q")
    )
    assert mixed("pyproject.toml", base.replace('"1"', '"2"'), base) == base.replace('"1"', '"2"')


@pytest.mark.parametrize(
    ("path", "hiding"),
    [
        ("pyproject.toml", '[tool]\npytest.ini_options.addopts = "-k nothing"'),
        ("pyproject.toml", '[ tool . "pytest" ]\naddopts = ["-k", "nothing"]'),
        ("setup.cfg", "[metadata]\nname = a\n[tool:pytest]\naddopts = -k nothing"),
        ("tox.ini", "[pytest] # quiet\r\naddopts = -k nothing"),
        ("tox.ini", "[pytest]\naddopts = -k nothing\n[tox]\nline that only pytest reads\n  more"),
    ],
)
def test_no_spelling_carries_the_patchs_settings_into_the_guard_run(path, hiding):
    assert "nothing" not in mixed(path, hiding, None)
    assert "nothing" not in mixed(path, hiding, "")


def test_affected_files_follow_borrowing_between_test_modules():
    files = {"tests/test_a.py": "", "tests/test_b.py": "from .test_a import Base", "tests/test_c.py": ""}
    affected, tree = toolchain(files).affected_files, Tree.of(files)
    assert affected(["tests/test_a.py"], tree) == ("tests/test_a.py", "tests/test_b.py")
    assert affected(["tests/test_c.py"], tree) == ("tests/test_c.py",)
    assert affected(["tests/conftest.py"], tree) is None
    namesake = tree.with_files({"tests/util.py": "def test_c():\n    test_c = 1\n    return test_c"})
    assert affected(["tests/test_c.py"], namesake) == ("tests/test_c.py",)
    assert affected(["tests/test_c.py"], tree.with_files({"tests/conftest.py": "import test_c"})) is None


def source_of(body):
    files = {"test_a.py": f"def verdict(x):\n    assert x\nclass TestA:\n  def test_a(self):\n    {body}\n"}
    return toolchain(files).test_source(Tree.of(files), "test_a.py::TestA::test_a[1]")


@pytest.mark.parametrize(
    ("body", "checks"),
    [
        ("assert f() == 1; self.assertEqual(f(), 2); verdict(f())", 3),
        ("with pytest.raises(KeyError): f()", 1),
        ("assert True; assert 1 == 1; assert x == x; assert f() or True; self.assertTrue(True)", 0),
        ("return; assert f()", 0),
        ("if False: assert f()", 0),
        ("try: assert f()\n    except AssertionError: pass", 0),
    ],
)
def test_only_assertions_that_can_fail_are_counted(body, checks):
    assert source_of(body).checks == checks


def test_a_tests_shape_ignores_layout_and_comments():
    assert source_of("assert f('a') == 1").shape == source_of('assert f( "a", )==1  # why').shape
    assert source_of("assert f('a') == 1").shape != source_of("assert f('a') == 2").shape
    assert source_of("pass").line == 4


def test_a_missing_package_is_told_from_a_missing_module_of_the_project():
    lacks = toolchain({"calc/__init__.py": ""}).lacks_dependency
    assert lacks("ModuleNotFoundError: No module named 'yaml'")
    assert not lacks("ModuleNotFoundError: No module named 'calc.new'")
    assert not lacks("AssertionError: assert 1 == 2")


@pytest.mark.parametrize(
    ("arguments", "is_shared"), [("version=read()", True), ("setup_requires=['setuptools_scm']", False)]
)
def test_a_new_tag_needs_a_new_environment_only_if_the_version_comes_from_git(arguments, is_shared):
    tree = Tree.of({"setup.py": f"from setuptools import setup\nsetup(name='shop', {arguments})\n"})
    first, second = (
        Project(tree, Config(toolchain="python"), tag).environment(tree) for tag in ("v1.0", "v1.1")
    )
    assert (first == second) == is_shared


def test_a_linters_setting_needs_no_new_environment_and_a_backends_does():
    def environment(tool):
        tree = Tree.of({"pyproject.toml": f'[project]\nname = "a"\ndynamic = ["version"]\n{tool}'})
        return Project(tree, Config(toolchain="python")).environment(tree)

    plain, linted, built = map(
        environment, ["", "[tool.ruff]\nfix = true", "[tool.hatch.version]\npath = 'a'"]
    )
    assert plain == linted != built
