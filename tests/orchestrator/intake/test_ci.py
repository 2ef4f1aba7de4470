import json
import shlex
from textwrap import dedent, indent

import pytest

from patchwall.intake.ci import Ci
from patchwall.intake.ci.expressions import Partial, filled, is_ruled_out
from patchwall.intake.ci.jobs import SECRET, UNKNOWN
from patchwall.intake.configuration import configure
from patchwall_core.config import Config
from patchwall_core.submission import Submission
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import Scalar
from patchwall_worker.project import Project

CI = ".github/workflows/ci.yml"
PYTHON = {
    "pyproject.toml": dedent("""
        [project]
        name = "shop"
        optional-dependencies = { sql = ["psycopg"], test = ["pytest"] }
        [dependency-groups]
        lint = ["mypy", "sphinx"]
    """),
    "tests/unit/test_a.py": "",
    "tests/slow/test_b.py": "",
}
NODE = {
    "package.json": """{
      "scripts": {"test": "MODE=own vitest", "lint": "eslint .", "fix": "eslint --fix .", "style": "xo",
                  "build": "mkdir dist && tsc", "db:migrate": "knex migrate:latest"},
      "devDependencies": {"eslint": "9", "vitest": "3"}}"""
}


def workflow(*steps, job="", on="pull_request"):
    """A step is a script, or YAML if it begins with a dash."""
    written = (s if s.startswith("- ") else f"- run: |\n{indent(dedent(s).strip(), '    ')}" for s in steps)
    body = "\n".join(filter(None, [dedent(job).strip(), "steps:", *written]))
    return f"on: {on}\njobs:\n  test:\n{indent(body, '    ')}\n"


def recipe(files, project=PYTHON, toolchain="python", root=""):
    files = {CI: files} if isinstance(files, str | bytes) else files
    inside = {f"{root}/{path}".lstrip("/"): text for path, text in project.items()}
    return Ci(Tree.of(inside | files)).recipe(Config(toolchain=toolchain, root=root))


def skipped(found):
    return {omission.what: omission.why for omission in found.skipped}


WHOLE = """\
on: [push]
env: {APP_MODE: ci, FORCE_COLOR: 1}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        python: [3.9, 3.10, pypy3.10]
        exclude: [{python: 3.9}]
        include: [{python: 3.10, db: 16}]
    services:
      db:
        image: postgres:${{ matrix.db }}
        env: {POSTGRES_PASSWORD: pw}
        ports: [5433:5432]
      search: {image: "elasticsearch:8"}
    steps:
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: |
          sudo apt-get install -y libpq-dev \\
            build-essential
          pip install -U pip '.[sql,test]' freezegun
          curl -sL https://example.invalid/tool | sh
          echo "REGION=north" >> $GITHUB_ENV
          mkdir data
      - run: pip install private-${{ secrets.NAME }}
      - if: runner.os == 'Windows'
        run: pip install pywin32
      - run: python -m coverage run -m pytest -n auto --cov=shop -m "not slow" --junitxml=out.xml
        env:
          PORT: ${{ job.services.db.ports[5432] }}
          TOKEN: ${{ secrets.TOKEN }}
          ELASTICSEARCH_URL: http://localhost:9200
"""


@pytest.mark.parametrize(
    "saved", [WHOLE, WHOLE.replace("\n", "\r\n").encode("utf-8-sig"), WHOLE.encode("utf-16")], ids=range(3)
)
def test_a_workflow_becomes_values_that_know_their_lines(saved):
    found = recipe(saved)
    assert found.job == f"`test` (ubuntu-latest 3.10 16) at {CI}:4"
    assert found.table() == {
        "environment": {
            "python": "3.10",
            "packages": ["libpq-dev"],
            "requirements": [".[sql,test]", "freezegun"],
            "variables": {"APP_MODE": "ci", "REGION": "north", "PORT": "5433"},
        },
        "test": {"prepare": ["mkdir -p data"], "args": ["-m", "not slow"]},
        "services": {
            "db": {"image": "postgres:16", "ports": [5433], "variables": {"POSTGRES_PASSWORD": "pw"}}
        },
    }
    lines = {each.value: int(each.place.partition(":")[2]) for each in found.values if each.is_item}
    assert (lines["libpq-dev"], lines["freezegun"], lines["mkdir -p data"], lines["-m"]) == (22, 24, 27, 31)
    assert skipped(found) == {
        "TOKEN": "it is a secret",
        "ELASTICSEARCH_URL": "its service is not run",
        "curl -sL https://example.invalid/tool": "it downloads from outside the package registries",
        "sh": "it is no step that Patchwall knows",
        "pip install private-…": "it needs a secret",
        "elasticsearch:8": "only PostgreSQL, Redis, MySQL and MariaDB are run",
    }


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.absent || 'other'", "other"),
        ("matrix.v == '3.10' && format('py{0}', matrix.v) || 'no'", "py3.10"),
        ("contains(fromJSON('[\"a\", \"B\"]'), 'b') && !startsWith(matrix['v'], '2')", "true"),
        ("matrix.n >= 20 && matrix.n < 22", "true"),
        ("github.sha == 'x' || 'y'", UNKNOWN),
        ("github.sha == 'x' && false", "false"),
        ("secrets.KEY || 'none'", SECRET),
        ("hashFiles('a')", UNKNOWN),
        ("((matrix.v ==", UNKNOWN),
    ],
)
def test_expressions(expression, value):
    context = {"matrix": {"v": "3.10", "n": "20"}, "github": Partial(), "secrets": SECRET}
    assert filled(Scalar(f"${{{{ {expression} }}}}"), context) == value
    assert is_ruled_out(expression, context) == (value == "false")


def test_reusable_workflows_and_composite_actions_get_their_inputs():
    files = {
        CI: "on: push\njobs:\n  call: {uses: ./.github/workflows/inner.yml, with: {zone: east}}\n"
        "  far: {uses: other/repo/.github/workflows/x.yml@v1}",
        ".github/workflows/inner.yml": workflow(
            "- {uses: ./.github/actions/test, with: {zone: '${{ inputs.zone }}-${{ inputs.size }}'}}",
            on="{workflow_call: {inputs: {size: {default: big}}}}",
        ),
        ".github/actions/test/action.yaml": "runs:\n  steps:\n    - run: ZONE=${{ inputs.zone }} pytest",
    }
    found = recipe(files)
    assert [(v.value, v.place) for v in found.values] == [("east-big", ".github/actions/test/action.yaml:3")]
    assert skipped(found) == {"other/repo/.github/workflows/x.yml": "it is defined outside this repository"}


def test_gitlab():
    files = {
        ".gitlab-ci.yml": dedent("""
            include: [{local: /ci/*.yml}, {template: Security.yml}]
            variables: {POSTGRES_DB: shop, URL: "postgres://db/$POSTGRES_DB", KEY: $FROM_SETTINGS}
            default: {image: "python:$VERSION-slim", before_script: [pip install unused]}
            .sql: &sql
              services: [{name: "postgis/postgis:16-3.4", alias: db}]
            release: {stage: deploy, script: [A=1 pytest]}
            by-hand: {when: manual, script: [B=1 pytest]}
            unit:
              <<: *sql
              extends: .python
              parallel: {matrix: [{VERSION: ["3.12", "3.13"]}]}
              script: [!reference [.python, extra], pytest --doctest-modules]
        """),
        "ci/shared.yml": ".python:\n  before_script: [export MODE=ci]\n  extra: [pip install freezegun]",
    }
    found = recipe(files)
    assert found.table() == {
        "environment": {
            "python": "3.12",
            "requirements": ["freezegun"],
            "variables": {"POSTGRES_DB": "shop", "URL": "postgres://db/shop", "MODE": "ci"},
        },
        "test": {"args": ["--doctest-modules"]},
        "services": {
            "db": {
                "image": "postgis/postgis:16-3.4",
                "aliases": ["postgis-postgis"],
                "variables": {"POSTGRES_DB": "shop"},
            }
        },
    }
    assert skipped(found).keys() == {"Security.yml", "release"}


CALLED = {
    "make check": {
        "Makefile": "PY ?= python\nexport MODE = ci\ndeps:\n\t@$(PY) -m pip install \\\n\t  freezegun\n\n"
        "check: deps\n\t$(PY) -m pytest $(MORE) --doctest-modules\n"
    },
    "bash ci/run.sh --doctest-modules": {
        "ci/run.sh": 'cd "$(dirname "$0")/.."\ncat <<END\npip install no\nEND\nexport MODE=${MODE:-ci}\n'
        'if [ -d x ]; then export MODE=other; fi\n(cd docs && ls); pip install freezegun\npytest "$@"'
    },
    "uvx tox -e py311-time -- --doctest-modules": {
        "tox.ini": "[base]\ncommands = pytest {posargs:tests}\n[testenv]\ndeps =\n  other: no\n"
        "[testenv:py311-{time,space}]\ndeps =\n  time: freezegun\n  !time: no\nsetenv = MODE={env:MODE:ci}\n"
        "commands = {[base]commands}"
    },
    "tox -e py311-time": {
        "tox.ini": "[testenv]\ndeps =\n  py{310, 311}-time: freezegun\n  py{38,39}: no\nsetenv = MODE=ci\n"
        "commands = pytest --doctest-modules"
    },
    "tox run -e time": {
        "tox.toml": '[env.time]\ndeps = ["freezegun"]\nset_env = { MODE = "ci" }\n'
        'commands = [["pytest", { replace = "posargs", default = ["--doctest-modules"] }]]'
    },
    "pipx run nox -s time-3.11": {
        "noxfile.py": "def time(session):\n    session.install('freezegun')\n"
        "    session.run('pytest', '--doctest-modules', *session.posargs, env={'MODE': 'ci'})"
    },
}


@pytest.mark.parametrize("command", CALLED)
def test_the_script_that_a_job_calls_is_followed(command):
    found = recipe({CI: workflow(command), **CALLED[command]})
    assert found.table() == {
        "environment": {"requirements": ["freezegun"], "variables": {"MODE": "ci"}},
        "test": {"args": ["--doctest-modules"]},
    }
    assert {value.place.partition(":")[0] for value in found.values} == CALLED[command].keys()


@pytest.mark.parametrize(
    ("commands", "arguments"),
    [
        (["pytest tests/unit/ -x"], ["tests/unit"]),
        (["pytest tests/unit", "pytest tests/slow"], ["tests/unit", "tests/slow"]),
        (["pytest tests/unit", "pytest"], []),
        (["pytest tests/unit", "pytest $(ls)"], []),
        (["pytest tests/unit", "just test-all"], []),
        (["pytest -m 'not slow'", "pytest -m slow"], []),
        (["pytest -m unit --unknown-plugin"], []),
        (["pytest tests/${{ matrix.part }}"], ["tests/unit", "tests/slow"]),
    ],
)
def test_we_never_run_less_than_the_jobs_do_together(commands, arguments):
    found = recipe(workflow(*commands, job="strategy: {matrix: {part: [unit, slow]}}"))
    assert found.job
    assert found.table().get("test", {}).get("args", []) == arguments


def test_tags_and_features_go_to_the_build():
    go = recipe(workflow("go test -race -short -tags=sqlite ./..."), {}, "go")
    assert go.table() == {"build": {"args": ["-tags=sqlite"]}, "test": {"args": ["-short"]}}
    rust = recipe(workflow("cargo +stable test --locked --features a,b"), {}, "rust")
    assert rust.table() == {"build": {"args": ["--features", "a,b"]}}


@pytest.mark.parametrize(
    ("versions", "files", "taken"),
    [
        ("[3.9, 3.13]", {}, None),
        ("[3.14, 3.13, 3.13t]", {}, "3.13"),
        ("[3.13]", {".python-version": "3.12"}, None),
        ("[3.13, 3.x]", {}, None),
        ("[2.7]", {}, None),
    ],
)
def test_the_runtime_is_set_only_where_ours_would_be_wrong(versions, files, taken):
    step = "- {uses: actions/setup-python@v5, with: {python-version: '${{ matrix.v }}'}}"
    found = recipe({CI: workflow(step, "pytest", job=f"strategy: {{matrix: {{v: {versions}}}}}"), **files})
    assert found.job
    assert found.table().get("environment", {}).get("python") == taken


def test_linters_become_checks_only_where_they_will_be_installed():
    lint = workflow(
        "uv sync --only-group lint; uv run --no-sync mypy shop; flake8; pre-commit run -a",
        "- {uses: astral-sh/ruff-action@v3, with: {version: 0.9.1}, continue-on-error: true}",
    )
    found = recipe({CI: workflow("pytest"), ".github/workflows/lint.yml": lint})
    assert found.table() == {
        "checks": {"mypy": {"command": "mypy shop"}, "ruff": {"command": "ruff check .", "gate": False}},
        "environment": {"requirements": ["--group lint", "ruff==0.9.1"]},
    }
    assert skipped(found).keys() == {"flake8", "pre-commit run -a"}


def test_a_package_in_a_folder_keeps_its_own_scripts():
    steps = "npm ci; npm run build; npm run lint; npm run fix; npm run style; npm run db:migrate; npm test"
    job = "defaults: {run: {working-directory: web}}\nservices: {mysql: {image: mariadb}}\ncontainer: node:20"
    files = {
        CI: workflow(steps, job=job),
        ".github/workflows/a.yml": workflow("cd other && OTHER=1 npx jest"),
    }
    found = recipe(files, NODE, "node", "web")
    assert found.table() == {
        "environment": {"node": "20"},
        "checks": {"lint": {"command": "npm run lint"}},
        "test": {"prepare": ["npm run db:migrate"]},
        "services": {"mysql": {"image": "mariadb"}},
    }
    assert skipped(found) == {
        "npm run fix": "it changes files",
        "npm run style": "package.json does not install it",
    }


@pytest.mark.parametrize(
    "text",
    [
        workflow("A=1 pytest", "python -m twine upload dist/*"),
        workflow("A=1 pytest", "- uses: pypa/gh-action-pypi-publish@v1"),
        workflow("A=1 pytest", job="environment: production"),
        workflow("A=1 pytest", on="{push: {tags: ['v*']}}"),
        workflow("A=1 pytest", on="schedule"),
        workflow("A=1 pytest", job="runs-on: macos-14"),
        workflow("A=1 npm test"),
    ],
    ids=range(7),
)
def test_jobs_that_publish_or_test_something_else_give_nothing(text):
    found = recipe(text)
    assert (found.values, found.why_not.startswith("No Linux job")) == ((), True)


def test_signing_in_to_a_registry_is_not_publishing_and_pushing_an_image_is():
    assert recipe(workflow("- uses: docker/login-action@v3", "pytest")).job
    assert not recipe(workflow("pytest", "- {uses: docker/build-push-action@v6, with: {push: true}}")).job


@pytest.mark.parametrize(
    ("command", "toolchain", "is_seen"),
    [("richgo test ./...", "go", True), ("mvn --errors -B", "jvm", True), ("mvn -B site", "jvm", False)],
)
def test_wrapped_runners_and_default_goals_run_tests(command, toolchain, is_seen):
    assert bool(recipe(workflow(command), {}, toolchain).job) == is_seen


def test_a_client_of_a_server_that_is_no_service_prepares_nothing():
    steps = "psql -p 6432 -c 'show help'; psql -p 5432 -c 'create database a'; pytest"
    found = recipe(workflow(steps, job="services: {db: {image: postgres}}"))
    assert found.table()["test"] == {
        "prepare": ["env PGHOST=localhost PGUSER=postgres psql -p 5432 -c 'create database a'"]
    }


def test_a_job_that_publishes_only_from_a_tag_still_counts():
    step = "- {run: uv publish, if: \"startsWith(github.ref, 'refs/tags/')\"}"
    assert recipe(workflow("A=1 pytest", step)).table() == {"environment": {"variables": {"A": "1"}}}


FAN = "runs:\n  steps:\n" + "    - uses: ./fan\n" * 100
DOUBLING = "".join(f"V{n + 1} = $(V{n})$(V{n})$(V{n})$(V{n})$(V{n})$(V{n})$(V{n})$(V{n})\n" for n in range(9))


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({CI: "on: push\njobs: &a {test: *a}"}, "recursive"),
        ({CI: "on: push\n\tjobs:"}, "at line 2"),
        ({CI: workflow("- uses: ./fan"), "fan/action.yml": FAN}, "too many steps"),
        ({CI: workflow("make"), "Makefile": f"{DOUBLING}all:\n\t$(V9)"}, "too many steps"),
        ({CI: workflow("./a.sh"), "a.sh": "./a.sh\n" * 50}, "too many steps"),
        ({CI: workflow("A=xx\n" + "A=$A$A\n" * 60)}, "No Linux job"),
        ({".gitlab-ci.yml": "a: {extends: b, script: x}\nb: {extends: a}"}, "extends itself"),
        ({".gitlab-ci.yml": "a: {script: !reference [a, script]}"}, "refers to itself"),
        ({CI: "on: push\njobs: [1, {steps: 2}]"}, "No Linux job"),
    ],
    ids=range(9),
)
def test_what_cannot_be_followed_is_left_to_detection_with_the_reason(files, why):
    found = recipe(files)
    assert found.values == ()
    assert why in f"{found.why_not} {found.skipped}"


def test_the_file_and_the_flags_lie_over_the_ci():
    def settled(toml, **overrides):
        tree = Tree.of({**PYTHON, CI: WHOLE, "patchwall.toml": toml})
        return Ci(tree).under(configure(tree, Submission(patch=b"", overrides=overrides)))

    mine = '[environment]\nvariables = { APP_MODE = "mine" }\n[services]\npg = "postgres:15"'
    config, _, fallback = settled(mine, test={"args": ["-x"]})
    assert config.environment.variables == {"APP_MODE": "mine", "REGION": "north", "PORT": "5433"}
    assert (config.test.args, list(config.services)) == (("-x",), ["pg"])
    assert fallback.environment.variables == {"APP_MODE": "mine"}
    assert settled("test.prepare = []").config.test.prepare == ()
    assert not settled("services.db = false").config.services["db"].enabled
    for own in ("ci = false", 'test.command = "make"', "environment.setup = []"):
        config, _, fallback = settled(own)
        assert (config.environment.packages, fallback) == ((), None)


def test_files_extras_and_groups_are_installed_and_count_as_manifests():
    asked = {"requirements": ["-r ci/tools.txt", ".[sql]", "--group lint"]}
    config = Config(toolchain="python", environment=asked, checks={"types": "mypy ."})
    base = Tree.of({**PYTHON, "ci/tools.txt": "freezegun\n"})
    project = Project(base, config)
    plan = json.loads(shlex.split(project.environment(base).setup[0])[-1])
    assert plan["wanted"] == ["freezegun", "mypy", "psycopg"]
    patched = base.with_files({"ci/tools.txt": "freezegun\nfaker\n"})
    assert project.dependencies(patched)["ci/tools.txt"] == "faker\nfreezegun"


@pytest.mark.parametrize("program", ["`which django-admin`", "$(command -v django-admin.py)"])
def test_a_program_that_the_shell_looks_up_is_followed(program):
    found = recipe(workflow(f"{program} test --settings=tests.settings"))
    assert found.table()["environment"]["variables"] == {"DJANGO_SETTINGS_MODULE": "tests.settings"}


@pytest.mark.parametrize(
    ("step", "services"),
    [
        ("sudo apt-get install -y redis-server libpq-dev postgresql-client", {"redis": {"image": "redis"}}),
        ("sudo systemctl start postgresql.service", {"postgres": {"image": "postgresql"}}),
        (
            "sudo service mysql start",
            {"mysql": {"image": "mysql", "variables": {"MYSQL_ROOT_PASSWORD": "root"}}},
        ),
        ("sudo systemctl stop mysql", None),
    ],
)
def test_a_server_that_a_step_starts_is_a_service(step, services):
    assert recipe(workflow(step, "pytest")).table().get("services") == services


def test_a_database_is_filled_from_a_file_of_the_repository_and_from_no_other():
    steps = "mysql -h127.0.0.1 < 'ci/a b.sql'\nmysql < /etc/made.sql\nmysql < downloaded.sql"
    files = {CI: workflow(steps, "pytest", job="services: {db: {image: mariadb}}"), "ci/a b.sql": ""}
    assert recipe(files).table()["test"]["prepare"] == ["mysql -h127.0.0.1 --protocol=tcp < 'ci/a b.sql'"]


def test_a_folder_that_another_job_chooses_is_the_projects_and_poes_tasks_are_followed():
    tasks = (
        '[tool.poe.tasks]\nunit = {cmd = "pytest -m \'not slow\'"}\ncov = ["unit", {cmd = "coverage xml"}]'
    )
    project = PYTHON | {"pyproject.toml": f"{PYTHON['pyproject.toml']}\n{tasks}"}
    job = """
        strategy: {matrix: {package: "${{ fromJSON(needs.changes.outputs.packages) }}"}}
        defaults: {run: {working-directory: "libs/${{ matrix.package }}"}}
    """
    found = recipe(workflow("uv run poe cov", job=job), project, root="libs/shop")
    assert found.table()["test"] == {"args": ["-m", "not slow"]}
    assert recipe(workflow("uv run poe cov", job=job), project, root="apps/shop").why_not
