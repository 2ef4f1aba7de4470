"""What the repository holds is imported from the tree under test, however the project names it."""

import json
import shlex

import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.project import Project

HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def manifest(name, rest=""):
    return f'[project]\nname = "{name}"\nversion = "1"\n{rest}\n'


LIBRARIES = {
    "libs/shop/pyproject.toml": manifest(
        "acme-shop", 'dependencies = ["acme_base"]\noptional-dependencies.x = ["six"]'
    ),
    "libs/shop/src/shop/__init__.py": "from acme.base import ONE\n\ndef total():\n    return ONE + 1\n",
    "libs/base/pyproject.toml": manifest("acme-base"),
    "libs/base/acme/base.py": "ONE = 1\n",
    "app/tests/test_app.py": "from shop import total\n\ndef test_total():\n    assert total() == 2\n",
}
SPELLINGS = {
    "uv path": manifest(
        "app", 'dependencies = ["acme-shop[x]"]\n[tool.uv.sources]\nacme_shop.path = "../libs/shop"'
    ),
    "name alone": manifest("app", 'dependencies = ["acme-shop[x]>=1"]'),
    "poetry": '[tool.poetry.dependencies]\nacme-shop = {path = "../libs/shop", extras = ["x"]}',
    "pdm": manifest("app", 'dependencies = ["acme-shop[x] @ file:///${PROJECT_ROOT}/../libs/shop"]'),
    "pdm editable": manifest(
        "app",
        '[tool.pdm.dev-dependencies]\ndev = ["-e file:///${PROJECT_ROOT}/../libs/shop#egg=acme-shop[x]"]',
    ),
    "hatch": manifest("app", 'dependencies = ["acme-shop[x] @ {root:uri}/../libs/shop"]'),
    "tox": manifest("app", '[tool.tox.env_run_base]\ndeps = ["-e {tox_root}/../libs/shop[x]"]'),
    "group": manifest("app", '[dependency-groups]\ntest = ["../libs/shop/[x]"]'),
}


def set_up(files, root="app"):
    tree = Tree.of(files)
    return Project(tree, Config(toolchain="python", root=root)).environment(tree)


def plan_of(files, root="app"):
    return json.loads(shlex.split(set_up(files, root).setup[0])[-1])


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_sibling_and_its_own_siblings_are_never_installed(kind):
    plan = plan_of(LIBRARIES | {"app/pyproject.toml": SPELLINGS[kind]})
    assert {m["folder"]: m["roots"] for m in plan["members"]} == {
        "../libs/base": ["."],
        "../libs/shop": ["src"],
    }
    assert plan["required"] + plan["wanted"] == ["pytest>=7", "six"]


def test_a_pin_to_another_release_or_a_git_source_is_not_the_sibling():
    source = '[tool.uv.sources]\nacme-base = {git = "https://example.invalid/b", tag = "v2"}'
    app = manifest("app", f'dependencies = ["acme-shop==0.9", "acme-base"]\n{source}')
    plan = plan_of(LIBRARIES | {"app/pyproject.toml": app})
    assert plan["members"] == []
    assert plan["required"][:2] == ["acme-base @ git+https://example.invalid/b@v2", "acme-shop==0.9"]


def test_a_member_of_a_workspace_gets_the_tops_lock_and_tools():
    top = '[tool.uv.workspace]\nmembers = ["libs/*"]\n[dependency-groups]\ndev = ["pretend", "ruff"]\n'
    lock = '[[package]]\nname = "pretend"\nversion = "1.0.8"\n'
    plan = plan_of(LIBRARIES | {"pyproject.toml": top, "uv.lock": lock}, "libs/shop")
    assert (plan["wanted"], plan["pins"], plan["held"]) == (["pretend"], ["pretend==1.0.8"], ["acme-base"])


def test_only_a_siblings_dependencies_make_the_environment_stale():
    files = LIBRARIES | {"app/pyproject.toml": SPELLINGS["uv path"]}
    assert set_up(files) == set_up(files | {"libs/base/acme/base.py": "ONE = 2\n"})
    assert set_up(files) != set_up(
        files | {"libs/base/pyproject.toml": manifest("acme-base", 'dependencies = ["a"]')}
    )


def test_what_a_siblings_own_build_reads_is_known_to_stay_as_on_the_base():
    hooked = manifest("acme-base", "[tool.hatch.build.hooks.custom]")
    tree = Tree.of(
        LIBRARIES | {"app/pyproject.toml": SPELLINGS["uv path"], "libs/base/pyproject.toml": hooked}
    )
    copied = Project(tree, Config(toolchain="python", root="app")).toolchain.copied_at_setup
    paths = ("base/rates.json", "base/acme/base.py", "shop/src/shop/rates.json")
    assert [copied(f"../libs/{path}") for path in paths] == ["../libs/base", None, None]


def test_the_tests_get_toxs_variables_where_their_values_are_known():
    lines = (
        "DATA = {toxinidir}/data",
        "MODE = {env:MODE:fast}",
        "TMP = {envtmpdir}",
        "PYTHONPATH = .",
        "py27: A = b",
    )
    variables = set_up({"app/tox.ini": "[testenv]\nsetenv =\n " + "\n ".join(lines)}).variables
    assert {k: v for k, v in variables.items() if v not in "01"} == {"DATA": "/work/app/data", "MODE": "fast"}


@pytest.mark.slow
def test_edits_additions_and_deletions_in_siblings_reach_the_tests(bench_for):
    scm = 'dynamic = ["version"]\nscripts.one = "acme.base:main"\n' + HATCH.replace('g"]', 'g", "hatch-vcs"]')
    scm += '[tool.hatch]\nversion.source = "vcs"\nbuild.hooks.vcs.version-file = "acme/made.py"\n'
    scm += 'build.packages = ["acme"]'
    files = LIBRARIES | {
        "app/pyproject.toml": SPELLINGS["uv path"],
        "libs/base/pyproject.toml": f'[project]\nname = "acme-base"\n{scm}\n',
        "libs/base/acme/base.py": "ONE = 1\n\ndef main():\n    print(ONE)\n",
        "app/tests/test_made.py": (
            "import importlib.metadata, subprocess\n\n"
            "def test_made():\n    from acme.made import version\n"
            "    assert (version, importlib.metadata.version('acme-shop')) == ('3.0', '1')\n\n"
            "def test_script():\n    assert subprocess.check_output('one') == b'1\\n'\n"
        ),
    }
    with bench_for(files, root="app", version="3.0") as bench:
        assert bench.statuses() == dict.fromkeys(("test_total", "test_made", "test_script"), "passed")
        moved = {
            "libs/base/acme/base.py": "from acme.new import *\n",
            "libs/base/acme/new.py": "ONE = 2\nmain = print\n",
        }
        assert bench.statuses(moved) == {
            "test_total": "failed",
            "test_made": "passed",
            "test_script": "failed",
        }
        assert "No module named 'acme.base'" in str(bench.test({"libs/base/acme/base.py": None}).unloaded)
        measured = bench.test(coverage=("libs/shop/src/shop/__init__.py",)).coverage
        assert measured["libs/shop/src/shop/__init__.py"][4] == ("tests/test_app.py::test_total",)


@pytest.mark.slow
def test_a_command_tests_the_tree_although_pytest_brings_a_release_of_it(bench_for):
    code = "import iniconfig; assert iniconfig.OURS"
    files = {"pyproject.toml": manifest("iniconfig"), "src/iniconfig/__init__.py": "OURS = True\n"}
    with bench_for(files, test={"command": f"python -c '{code}'"}) as bench:
        assert bench.test().counts() == {"passed": 1}
        assert bench.test({"src/iniconfig/__init__.py": "OURS = False\n"}).counts() == {"failed": 1}
