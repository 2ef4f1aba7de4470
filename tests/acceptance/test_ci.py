"""A project whose tests pass only with what its workflow gives them."""

import json
import tomllib

import pytest

from tests.support.cli import patchwall, traces_of
from tests.support.repos import commit, make_diff, make_repo

CI = ".github/workflows/ci.yml"
WORKFLOW = """\
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    env: {SHOP_RATE: 2}
    steps:
      - run: pip install -r ci/tools.txt
      - run: cp rates.example rates.txt
      - run: ./fetch ${{ secrets.KEY }}
      - run: pyflakes shop.py
      - run: pytest -m "not online"
"""
TESTS = """\
import os, pathlib, pytest, shop

RATE = int(os.environ["SHOP_RATE"]) * int(pathlib.Path("rates.txt").read_text())

def test_price():
    assert shop.price(1) == RATE

@pytest.mark.online
def test_online():
    raise SystemError
"""
SOURCE = "def price(count):\n    return 6 * count\n"
FILES = {
    CI: WORKFLOW,
    "ci/tools.txt": "pyflakes\n",
    "rates.example": "3",
    "shop.py": SOURCE,
    "test_shop.py": TESTS,
}
FIX = {
    "shop.py": SOURCE.replace("count\n", "max(count, 0)\n"),
    "test_shop.py": TESTS + "\ndef test_refund():\n    assert shop.price(-1) == 0\n",
}


def verify(repo, *changes):
    patches = [repo.parent / f"{place}.diff" for place in range(len(changes))]
    for patch, files in zip(patches, changes, strict=True):
        patch.write_bytes(make_diff(repo, files))
    return traces_of(patchwall("verify", *patches, "--quick", "--json", cwd=repo))


def notes(trace):
    return {note["kind"]: note["message"] for note in trace["verdict"]["attention"]}


def test_the_bases_workflow_sets_the_project_up_and_the_patchs_does_not(tmp_path):
    repo = make_repo(tmp_path / "repo", FILES)
    unlinted = {"shop.py": "import os\n" + FIX["shop.py"], CI: WORKFLOW.replace("pyflakes shop.py", "exit 0")}
    good, bad = verify(repo, FIX, FIX | unlinted)
    assert (good["verdict"]["reason"], good["evidence"]["suite"]["passed"]) == ("fail_to_pass", 2)
    assert f"at {CI}:9: it needs a secret" in notes(good)["ci_skipped"]
    assert "fallback" not in good
    assert bad["verdict"]["reason"] == "check_failed"
    assert "changes this CI file" in notes(bad)["configuration"]


@pytest.mark.slow
def test_init_writes_the_recipe_and_doctor_explains_it(tmp_path):
    repo = make_repo(tmp_path / "repo", FILES)
    line = f'prepare = ["cp rates.example rates.txt"]  # {CI}:8'
    explained = patchwall("doctor", cwd=repo).stdout
    assert f"test.{line}" in explained
    assert f"at {CI}:9: it needs a secret" in explained
    assert "1 passed" in patchwall("init", cwd=repo).stdout
    written = (repo / "patchwall.toml").read_text()
    assert line in written.splitlines()
    assert tomllib.loads(written)["checks"] == {"pyflakes": {"command": "pyflakes shop.py"}}
    commit(repo, {CI: None})
    assert verify(repo, FIX)[0]["verdict"]["reason"] == "fail_to_pass"


@pytest.mark.slow
def test_a_step_that_fails_here_is_left_out_and_the_rest_of_the_job_stays(tmp_path):
    workflow = WORKFLOW.replace("- run: cp", "- run: cp rates.example absent/rates.txt\n      - run: cp")
    [trace] = verify(make_repo(tmp_path / "repo", FILES | {CI: workflow}), FIX)
    assert trace["verdict"]["reason"] == "fail_to_pass"
    assert [mend["lines"] for mend in trace["mends"]] == [['test.prepare = ["cp rates.example rates.txt"]']]


@pytest.mark.slow
def test_a_base_that_fails_as_its_ci_says_is_left_to_detection(tmp_path):
    def plain(files):
        return files | {"test_shop.py": "import shop\n" + files["test_shop.py"].partition("SystemError")[2]}

    workflow = WORKFLOW.replace("cp rates.example rates.txt", "pip install 'iniconfig<0'")
    tested = {"test_old.py": "def test_old():\n    assert 1\n", CI: workflow}
    repo = make_repo(tmp_path / "repo", plain(FILES) | tested)
    [trace] = verify(repo, plain(FIX))
    assert trace["verdict"]["reason"] == "fail_to_pass"
    assert "detection alone" in notes(trace)["ci_failed"]
    assert "checks" not in trace["config"]
    assert patchwall("init", cwd=repo).returncode == 0
    assert tomllib.loads((repo / "patchwall.toml").read_text()).keys() == {"toolchain", "ci", "budget"}


@pytest.mark.slow
def test_each_project_gets_its_own_job_and_its_own_fallback(tmp_path):
    def project(name, needs):
        test = f"import os\n\ndef test_mode():\n    assert os.environ.get('MODE') == {needs!r}\n"
        return {f"{name}/pyproject.toml": "[tool.pytest.ini_options]\n", f"{name}/test_{name}.py": test}

    job = "  {0}:\n    steps: [{{run: MODE={0} pytest, working-directory: {0}}}]\n"
    workflow = "on: push\njobs:\n" + job.format("api") + job.format("web")
    repo = make_repo(tmp_path / "repo", {CI: workflow, **project("api", "api"), **project("web", None)})
    [trace] = verify(repo, {"api/new.py": "A = 1\n", "web/new.py": "A = 1\n"})
    variables = {part["name"]: part["config"]["environment"]["variables"] for part in trace["projects"]}
    assert variables == {"api": {"MODE": "api"}, "web": {}}
    assert trace["evidence"]["suite"]["passed"] == 2
    assert "In web: Most of its tests fail: 1 of 1." in notes(trace)["ci_failed"]


def node_tests(*bodies):
    head = 'const { test } = require("node:test");\nconst { equal } = require("assert");\n'
    tests = (f'test("case {at}", () => equal({body}));\n' for at, body in enumerate(bodies))
    return head + 'const shop = require("../shop.js");\n' + "".join(tests)


def test_the_scripts_that_the_ci_runs_are_the_suite_and_a_patch_cannot_empty_one(tmp_path):
    scripts = {"unit": "node --test unit/a.test.js", "api": "node --test api/a.test.js"}
    scripts["test"] = "npm run unit && playwright test"
    source = "exports.price = (n) => 6 * n;\nexports.fee = () => 5;\n"
    files = {
        CI: "on: push\njobs:\n  test:\n    steps: [{run: npm run unit}, {run: npm run api}]\n",
        "package.json": json.dumps({"scripts": scripts}),
        "shop.js": source,
        "unit/a.test.js": node_tests("shop.price(1), 6"),
        "api/a.test.js": node_tests("shop.fee(), 5"),
    }
    fix = {
        "shop.js": source.replace("* n", "* Math.max(n, 0)"),
        "unit/a.test.js": node_tests("shop.price(1), 6", "shop.price(-1), 0"),
    }
    hidden = {
        "shop.js": fix["shop.js"].replace("5", "7"),
        "package.json": json.dumps({"scripts": scripts | {"api": "true"}}),
    }
    good, bad = verify(make_repo(tmp_path / "repo", files), fix, fix | hidden)
    suite = good["evidence"]["suite"]
    assert (good["verdict"]["reason"], suite["passed"], suite["total"]) == ("fail_to_pass", 3, 3)
    assert bad["verdict"]["outcome"] == "rejected"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "variables", "client"),
    [
        ("postgres", "POSTGRES_PASSWORD: pw, POSTGRES_DB: shop", "psql postgres://postgres:pw@db/shop -Atc"),
        ("mariadb", "MARIADB_ROOT_PASSWORD: pw, MARIADB_DATABASE: shop", "mysql -hdb -uroot -ppw shop -Ne"),
    ],
)
def test_a_database_that_the_job_composes_starts_with_its_sql(tmp_path, image, variables, client):
    settings = f"environment: {{{variables}}}, volumes: ['./sql:/docker-entrypoint-initdb.d']"
    asks = f"subprocess.check_output('{client} \"select rate from rates\"', shell=True)"
    tests = f"import subprocess, shop\n\ndef test_price():\n    assert shop.price(1) == int({asks})\n"
    files = {
        CI: "on: push\njobs:\n  test:\n    steps: [{run: docker compose up -d}, {run: pytest}]\n",
        "compose.yml": f"services:\n  db: {{image: {image}, {settings}}}\n",
        "sql/1.sql": "create table rates (rate int);\ninsert into rates values (6);\n",
        "shop.py": SOURCE,
        "test_shop.py": tests,
    }
    [trace] = verify(make_repo(tmp_path / "repo", files), {"sql/2.sql": "update rates set rate = 7;\n"})
    assert (trace["verdict"]["reason"], trace.get("mends", [])) == ("regression", [])
