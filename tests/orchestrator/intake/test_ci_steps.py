"""The servers that a job starts, the tasks that it calls, and the scripts that it tests with."""

import json
from textwrap import dedent

import pytest

from tests.orchestrator.intake.test_ci import CI, PYTHON, recipe, skipped, workflow

COMPOSE = """\
services:
  db:
    image: postgres:16
    ports: ["5433:5432"]
    environment: {POSTGRES_PASSWORD: pw, POSTGRES_DB: shop}
    volumes: ["./sql:/docker-entrypoint-initdb.d", "./z.sql:/docker-entrypoint-initdb.d/0.sql:ro"]
  old: {image: "postgres:9", profiles: [old]}
  cache: {image: redis}
  mail: {image: mailpit}
  web: {build: ., depends_on: {cache: {condition: service_started}}}
"""
SQL = {"ops/sql/a.sql": "", "ops/sql/notes.txt": "", "ops/sql/old/b.sql": "", "ops/z.sql": ""}


@pytest.mark.parametrize(
    ("step", "names"),
    [
        ("docker compose -f ops/compose.yml up -d --wait", ["db", "cache"]),
        ("cd ops && docker-compose up -d db mail", ["db"]),
        ("docker compose --file=ops/compose.yml up web", ["cache"]),
        ("docker compose -f ops/compose.yml up -d old", ["old"]),
        (
            "- uses: hoverkraft-tech/compose-action@v2\n  with: {compose-file: ops/compose.yml}",
            ["db", "cache"],
        ),
        ("docker compose -f ops/compose.yml down", []),
    ],
)
def test_compose_starts_the_servers_that_it_is_asked_for(step, names):
    found = recipe({CI: workflow(step, "pytest"), "ops/compose.yml": COMPOSE} | SQL)
    assert list(found.table().get("services", ())) == names
    assert not any(what.startswith("docker") for what in skipped(found))


def test_a_composed_database_gets_its_own_sql_and_then_the_migrations():
    steps = workflow("docker compose -f ops/compose.yml up -d", "alembic upgrade head", "pytest")
    found = recipe({CI: steps, "ops/compose.yml": COMPOSE} | SQL)
    first, second, last = found.table()["test"]["prepare"]
    assert (first.split()[3], second.split()[3], last) == (
        "ops/sql/*.sql;",
        "ops/z.sql;",
        "alembic upgrade head",
    )
    assert found.table()["services"]["db"]["ports"] == [5433]
    assert skipped(found) == {"mailpit": "only PostgreSQL, Redis, MySQL and MariaDB are run"}


@pytest.mark.parametrize(
    ("step", "services"),
    [
        (
            "docker run -d --name db -p 127.0.0.1:5544:5432 -e POSTGRES_USER=ann postgres:15 -c fsync=off",
            {"db": {"image": "postgres:15", "ports": [5544], "variables": {"POSTGRES_USER": "ann"}}},
        ),
        ("docker run --network host --health-retries=5 -d redis:7", {"redis": {"image": "redis:7"}}),
        ("docker run --rm postgres psql -l", None),
        ("docker run -d -e NAME=redis memcached", None),
        (
            "- uses: some/postgresql-action@v1\n"
            "  with: {postgresql version: '14', postgresql db: shop, postgresql user: ann}",
            {
                "postgres": {
                    "image": "postgresql:14",
                    "variables": {"POSTGRES_DB": "shop", "POSTGRES_USER": "ann"},
                }
            },
        ),
        (
            "- uses: some/actions-setup-mysql@v1\n"
            "  with: {distribution: mariadb, root-password: pw, port: 3307}",
            {"mysql": {"image": "mariadb", "ports": [3307], "variables": {"MYSQL_ROOT_PASSWORD": "pw"}}},
        ),
        ("- uses: some/install-postgres-client@v1", None),
    ],
)
def test_a_server_may_come_from_a_container_or_an_action(step, services):
    assert recipe(workflow(step, "pytest")).table().get("services") == services


def test_compose_has_the_variables_of_its_step_and_starts_all_that_a_service_needs():
    compose = """services:
      web: {image: node, depends_on: [api]}
      api: {build: ., depends_on: [db]}
      db: {image: postgres, environment: ["POSTGRES_PASSWORD=${PW:-dev}"]}"""
    steps = workflow("docker compose up web", "pytest", job="env: {PW: ci, NODE_ENV: test}")
    table = recipe({CI: steps, "compose.yaml": compose}).table()
    assert table["services"]["db"]["variables"] == {"POSTGRES_PASSWORD": "ci"}
    assert table["environment"]["variables"] == {"PW": "ci", "NODE_ENV": "test"}


def test_a_sample_that_is_moved_into_place_is_copied():
    found = recipe({CI: workflow("mv .env.example .env", "pytest"), ".env.example": ""})
    assert found.table() == {"test": {"prepare": ["cp .env.example .env"]}}


HATCH = """
    [tool.hatch.envs.test]
    env-vars = {MODE = "ci"}
    scripts = {pytest = "pytest {args:tests/slow}", cov = ["pytest {args}", "coverage xml"]}
"""
PDM = """
    [tool.pdm.scripts]
    unit = {cmd = "pytest tests/unit", env = {MODE = "ci"}}
    all.composite = ["echo start", "unit"]
"""
JUSTFILE = """
    export MODE := "ci"
    folder := "tests"

    ci: build (unit "x")  # everything

    build:
        @echo building

    unit kind="unit" *rest:
        cd docs && true
        @uv run pytest {{ folder }}/{{kind}} {{rest}}
"""
TASKFILE = """
    env: {MODE: ci}
    vars: {FOLDER: tests}
    tasks:
      ci: {deps: [build], cmds: [{task: unit}]}
      build: echo building
      unit: {cmds: [{cmd: "pytest {{.FOLDER}}/unit {{.CLI_ARGS}}"}]}
"""


@pytest.mark.parametrize(
    ("step", "path", "text"),
    [
        ("hatch run +py=3.12 test:cov tests/unit", "pyproject.toml", HATCH),
        ("uvx hatch -e test run pytest tests/unit", "pyproject.toml", HATCH),
        ("pdm run all", "pyproject.toml", PDM),
        ("pdm unit", "pyproject.toml", PDM),
        ("MODE=ci pdm run -v pytest tests/unit", "pyproject.toml", PDM),
        ("just ci", "justfile", JUSTFILE),
        ("just python=3.12 ci", "justfile", JUSTFILE.replace("run", "run {{ if a { '-q' } else { '' } }}")),
        ("just", "justfile", JUSTFILE),
        ("just build unit unit -q", "justfile", JUSTFILE),
        ("task ci", "Taskfile.yml", TASKFILE),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_named_task_is_followed_to_its_tests(step, path, text, newline):
    written = (PYTHON.get(path, "") + dedent(text)).replace("\n", newline)
    table = recipe({CI: workflow(step), path: written}).table()
    assert (table["environment"]["variables"], table["test"]["args"]) == ({"MODE": "ci"}, ["tests/unit"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("justfile", "a: a a a a a a a a a a a a\n"),
        ("Taskfile.yml", "tasks: {a: {deps: [a, a, a, a, a, a, a, a]}}"),
    ],
)
def test_a_task_that_calls_itself_ends(path, text):
    found = recipe({CI: workflow("just a; task a", "pytest"), path: text})
    assert "too many steps" in found.why_not


def test_a_huge_matrix_is_read_in_part_and_then_narrows_nothing():
    matrix = f"strategy: {{matrix: {{part: {json.dumps(['unit', 'slow'] * 16)}}}}}\nenv: {{MODE: ci}}"
    found = recipe(workflow("true\n" * 1000, "pytest tests/${{ matrix.part }}", job=matrix))
    assert found.table() == {"environment": {"variables": {"MODE": "ci"}}}
    assert "matrices are too large" in skipped(found)["pytest tests/unit"]


SCRIPTS = {
    "unit": "jest src",
    "cover": "jest src --coverage --ci",
    "api": "jest --config api.json",
    "build": "tsc",
    "it": "jest integration",
    "old": "DB=old jest src",
    "changed": "jest --changedSince=origin/main",
    "test:packages": "turbo run test",
    "types": "tsc --noEmit",
    "upload": "jest src && codecov",
}


def jobs(*scripts):
    each = ({"steps": [{"run": f"npm run {name}"} for name in names.split()]} for names in scripts)
    return json.dumps({"on": "push", "jobs": {f"job{at}": job for at, job in enumerate(each)}})


@pytest.mark.parametrize(
    ("test", "ci", "taken"),
    [
        ("jest src", ["test"], None),
        ("jest src", ["cover types"], None),
        ("npm run unit && npm run api", ["unit", "api"], None),
        ("jest", ["unit", "api"], None),
        ("jest", ["upload"], None),
        ("jest src", ["test it"], ["test", "it"]),
        ("jest", ["changed"], None),
        ("jest", ["test:packages", "api"], None),
        (None, ["test:packages api"], None),
        ("turbo run test", ["test api"], ["test", "api"]),
        ("jest src", ["test old"], ["test", "old"]),
        ("jest src", ["test build api"], None),
        ("jest src", ["build test api"], None),
        ("jest src", ["api test cover"], ["test", "api"]),
        ("jest src", ["cover api"], ["cover", "api"]),
        ("npm run unit && playwright test", ["unit"], ["unit"]),
        (None, ["unit", "api"], ["unit", "api"]),
    ],
)
def test_other_scripts_than_test_are_taken_where_they_run_other_tests(test, ci, taken):
    manifest = {"package.json": json.dumps({"scripts": SCRIPTS | ({"test": test} if test else {})})}
    assert recipe(jobs(*ci), manifest, "node").table().get("test", {}).get("scripts") == taken


def test_further_scripts_are_not_taken_from_a_job_whose_set_up_cannot_be_matched():
    manifest = {"package.json": json.dumps({"scripts": SCRIPTS | {"test": "jest src"}})}
    assert (
        recipe(workflow("docker run -d elasticsearch", "npm test", "npm run api"), manifest, "node").table()
        == {}
    )


SERVED = (
    "services: {db: {image: postgres, env: {POSTGRES_USER: ann, POSTGRES_PASSWORD: pw}}}\nenv: {MODE: ci}"
)
LOGIN = "env PGHOST=localhost PGUSER=ann PGPASSWORD=pw"


@pytest.mark.parametrize(
    ("step", "prepared"),
    [
        ("sudo -u postgres createdb shop", f"{LOGIN} createdb shop"),
        ("docker compose exec -T db psql -c 'select 1'", f"{LOGIN} psql -c 'select 1'"),
        ("export PGPASSWORD=own; createuser bob", f"{LOGIN.replace('pw', 'own')} createuser bob"),
        ("MODE=owner alembic upgrade head", "env MODE=owner alembic upgrade head"),
        ("python -m manage migrate", "python manage.py migrate"),
        ("python tools/seed_data.py", "python tools/seed_data.py"),
    ],
)
def test_a_preparation_keeps_its_own_variables_and_gets_into_the_database(step, prepared):
    assert recipe(workflow(step, "pytest", job=SERVED)).table()["test"]["prepare"] == [prepared]


def test_a_job_that_is_named_for_tests_and_has_a_server_needs_no_known_runner():
    table = recipe(workflow("alembic upgrade head", "gulp coverage", "echo done", job=SERVED)).table()
    assert (list(table["services"]), table["test"]) == (["db"], {"prepare": ["alembic upgrade head"]})
    assert not recipe(workflow("gulp coverage", "cargo test", job=SERVED)).job
    assert not recipe(workflow("gulp coverage", job=SERVED).replace("  test:", "  assets:")).job


@pytest.mark.parametrize(
    ("steps", "left_out"),
    [
        (["npx jest src", "npm run api"], []),
        (["npm test", "- {run: npm run api, env: {KEY: '${{ secrets.KEY }}'}}"], ["npm run api"]),
    ],
)
def test_a_script_is_not_taken_in_place_of_a_runner_or_without_its_secret(steps, left_out):
    found = recipe(
        workflow(*steps), {"package.json": json.dumps({"scripts": SCRIPTS | {"test": "jest"}})}, "node"
    )
    assert (found.table(), list(skipped(found))) == ({}, left_out)


@pytest.mark.parametrize(
    ("name", "services"), [("test-with-redis", {"redis": {"image": "redis"}}), ("test", None)]
)
def test_a_workflow_of_another_repository_may_be_named_for_its_server(name, services):
    found = recipe(f"on: push\njobs:\n  test: {{uses: redis/shared/.github/workflows/{name}.yml@v1}}\n")
    assert found.table().get("services") == services
    assert list(skipped(found).values()) == ["it is defined outside this repository"]
