"""Which mends a failure suggests, from what the tools really print."""

import json
from datetime import date
from types import SimpleNamespace

import pytest

from patchwall_core.config import Config
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.results import TestResult, TestRun
from patchwall_core.trace.mends import Mend, settings_of, with_mends
from patchwall_core.tree import Tree
from patchwall_worker.mending.debian import unknown_packages
from patchwall_worker.mending.remedies import remedies
from patchwall_worker.mending.symptoms import Symptoms
from patchwall_worker.project import Project

PYPROJECT = """\
[project]
name = "shop"
dependencies = ["click"]
[project.optional-dependencies]
export = ["PyYAML>=5", "Pillow"]
everything = ["PyYAML>=5", "Pillow", "numpy"]
test = ["pytest"]
[dependency-groups]
tooling = ["ruff", "pytest-httpx", "beautifulsoup4"]
"""
COMPOSE = """\
x-database: &database
  POSTGRES_PASSWORD: ${DB_PASSWORD:-unused}
services:
  web:
    build: .
    environment:
      - DATABASE_URL=postgres://postgres:${DB_PASSWORD}@db/shop
      - DEBUG=0
  db:
    image: postgres:${PG_VERSION:-16}
    container_name: shop_db
    ports: ["127.0.0.1:5433:5432", "9187:9187"]
    environment: {<<: *database, POSTGRES_DB: shop, TZ: UTC}
  cache:
    image: redis:7-alpine
    command: redis-server --requirepass "sesame"
    environment: {REDIS_PASSWORD: ignored}
    ports: [{target: 6379, published: 6380}]
  search:
    image: elasticsearch:8
"""
SERVICES = {
    "db": {
        "image": "postgres:16",
        "ports": [5433],
        "aliases": ["shop_db"],
        "variables": {"POSTGRES_PASSWORD": "pw", "POSTGRES_DB": "shop"},
    },
    "cache": {"image": "redis:7-alpine", "ports": [6380], "variables": {"REDIS_PASSWORD": "sesame"}},
}
REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"


def run_of(*statuses, message=""):
    results = {f"t{n}": TestResult(status=status, message=message) for n, status in enumerate(statuses)}
    return TestRun(results=results)


def suggested(outcome, files=None, day=None, toolchain="python", **keys):
    """A message stands for one red test among twenty."""
    if isinstance(outcome, str):
        outcome = run_of("failed", *["passed"] * 19, message=outcome)
    base, config = Tree.of({"pyproject.toml": PYPROJECT} | (files or {})), Config(toolchain=toolchain, **keys)
    trace = SimpleNamespace(config=config, fallback=None, inputs=SimpleNamespace(base_date=day))
    context = SimpleNamespace(trace=trace, part=None, base=base, project=Project(base, config))
    mends = list(remedies(Symptoms(outcome), context))
    for mend in mends:
        with_mends(config, [mend])
    return [settings_of([mend]) for mend in mends]


def failed_setup(log):
    return EnvironmentFailed("It failed.", "", log)


@pytest.mark.parametrize(
    ("message", "package"),
    [
        ("- couldn't import psycopg 'python' implementation: libpq library not found", "libpq5"),
        ("ImportError: libGL.so.1: cannot open shared object file: No such file or directory", "libgl1"),
        ("OSError: libusb-1.0.so.0: cannot open shared object file: No such file", "libusb-1.0-0"),
        ("ImportError: libgthread-2.0.so.0: cannot open shared object file", "libglib2.0-0"),
        ("ImportError: failed to find libmagic.  Check your installation", "libmagic1"),
        ("Error: pg_config executable not found.", "libpq-dev"),
        ("a.c:1:10: fatal error: sasl/sasl.h: No such file or directory", "libsasl2-dev"),
        ("/usr/bin/ld: cannot find -lsqlite3: No such file or directory", "libsqlite3-dev"),
        ("Package 'libudev', required by 'virtual:world', not found", "libudev-dev"),
        ("Could NOT find ZLIB (missing: ZLIB_LIBRARY ZLIB_INCLUDE_DIR)", "zlib1g-dev"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'msgfmt'", "gettext"),
        ("sh: 1: jq: not found", "jq"),
        ("Error: spawnSync ffprobe ENOENT", "ffmpeg"),
        ('exec: "hg": executable file not found in $PATH', "mercurial"),
    ],
)
def test_what_is_missing_leads_to_its_debian_package(message, package):
    assert suggested(message)[0] == {"environment": {"packages": [package]}}


@pytest.mark.parametrize(
    "message",
    [
        "AssertionError: assert 1 == 2",
        "sh: 1: frobnicate: not found",
        "ModuleNotFoundError: No module named 'leftpad'",
        "ModuleNotFoundError: No module named 'click'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'tests/data/a.json'",
        "ValueError: the argument requires file or text",
        "KeyError: 'file is not found'",
        "KeyError: 'SECRET'",
        REFUSED,
    ],
)
def test_nothing_is_guessed_from_a_name_alone(message):
    assert suggested(message, day=date(2023, 1, 1)) == []


@pytest.mark.parametrize(
    ("log", "version"),
    [
        ("Because the current Python version (3.11.2) does not satisfy Python>=3.12 and django==6.0", "3.12"),
        ("ERROR: Package 'old' requires a different Python: 3.11.2 not in '<3.10,>=3.7'", "3.9"),
        ("require a different python version: 9.0 Requires-Python >=3.13; 9.1 Requires-Python", "3.13"),
        ("we only found wheels for `x` (v1) with the following Python ABI tags: `cp37m`, `cp38`", "3.8"),
    ],
)
def test_a_pin_that_needs_another_python_gets_it(log, version):
    assert suggested(failed_setup(log))[0] == {"environment": {"python": version}}


def test_a_python_that_the_project_rules_out_is_not_tried():
    files = {"pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.11"\n'}
    assert suggested(failed_setup("requires Python <3.10"), files) == []


@pytest.mark.parametrize(
    ("message", "requirements"),
    [
        ("ModuleNotFoundError: No module named 'yaml'", ["PyYAML>=5", "Pillow"]),
        ("ModuleNotFoundError: No module named 'PIL'", ["PyYAML>=5", "Pillow"]),
        ("ModuleNotFoundError: No module named 'bs4'", ["pytest-httpx", "beautifulsoup4"]),
        ("fixture 'httpx_mock' not found", ["pytest-httpx"]),
        ("PluginValidationError: unknown hook 'pytest_httpx_setup' in plugin <conftest>", ["pytest-httpx"]),
    ],
)
def test_a_missing_module_brings_the_smallest_list_that_declares_it(message, requirements):
    assert suggested(message)[0] == {"environment": {"requirements": requirements}}


def test_a_few_skipped_tests_are_left_alone():
    reason = "could not import 'numpy': No module named 'numpy'"
    assert suggested(run_of("skipped", *["passed"] * 19, message=reason)) == []
    assert suggested(run_of("skipped", "passed", message=reason))


def test_wide_failure_gets_the_packages_and_then_the_python_of_the_bases_day():
    moved = run_of("error", "error", message="AttributeError: module 'click' has no attribute 'get_os_args'")
    assert suggested(moved, day=date(2022, 3, 1)) == [
        {"environment": {"as_of": "2022-03-01", "python": "3.9"}},
        {"environment": {"as_of": "2022-03-01"}},
        {"environment": {"python": "3.9"}},
    ]
    assert suggested(run_of("failed", message="AssertionError: assert 1 == 2"), day=date(2022, 3, 1)) == []
    assert suggested(run_of(*["failed", "passed"] * 10, message="AssertionError"), day=date(2022, 3, 1))


def test_an_ignored_folder_is_made():
    files = {".gitignore": "/data\n/out/\n*.pyc\n", "app/settings.py": 'NAME = join("data", "db.sqlite3")\n'}
    assert suggested("OperationalError: unable to open database file", files) == [
        {"environment": {"folders": ["data"]}}
    ]
    assert suggested("[Errno 2] No such file or directory: '/work/out/a.log'", files) == [
        {"environment": {"folders": ["out"]}}
    ]


def test_variables_come_from_the_sample_and_never_from_this_machine():
    files = {".env.example": "export SECRET='a b'\nPATH=/x\nMINE=${HOME}\n"}
    assert suggested("KeyError: 'SECRET'", files) == [{"environment": {"variables": {"SECRET": "a b"}}}]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_compose_gives_its_servers_and_then_the_way_to_them(saved):
    files = {"docker-compose.yml": saved(COMPOSE), ".env.example": saved("DB_PASSWORD=pw\n")}
    variables = {"DATABASE_URL": "postgres://postgres:pw@db/shop"}
    assert suggested(REFUSED, files) == [
        {"services": SERVICES},
        {"services": SERVICES, "environment": {"variables": variables}},
    ]
    assert suggested("AssertionError: assert 1 == 2", files) == []


def test_the_compose_file_for_tests_goes_first_and_a_bad_one_is_passed_over():
    files = {
        "compose.yaml": "services: {db: {image: 'mysql:8', environment: {MYSQL_DATABASE: live}}}",
        "compose.test.yaml": "services: {db: {environment: {MYSQL_DATABASE: test}}}",
        "docker/compose.ci.yml": "services: &a {db: *a}",
        "examples/compose.yaml": "services: {other: {image: redis}}",
    }
    assert suggested(REFUSED, files) == [
        {"services": {"db": {"image": "mysql:8", "variables": {"MYSQL_DATABASE": name}}}}
        for name in ("test", "live")
    ]


def test_odd_names_and_values_stay_text_in_a_mends_lines():
    settings = {"services": {"a.b": {"variables": {'K" = 1\n[x]': 'v"\\\n😀'}}}}
    assert settings_of([Mend.of("", settings)]) == settings


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        (failed_setup(""), run_of("passed"), True),
        (failed_setup(""), run_of("error"), False),
        (failed_setup(""), TestRun(status="build_failed"), False),
        (run_of("passed", "error"), run_of("passed", "passed"), True),
        (run_of("passed", "error"), run_of("passed", "failed"), False),
        (run_of("passed", "error", "error"), run_of("failed", "passed", "passed"), False),
    ],
)
def test_a_mend_counts_only_if_more_passes_and_nothing_is_lost(before, after, counts):
    assert Symptoms(after).improves_on(Symptoms(before)) == counts


def test_a_suite_that_waits_until_its_time_is_up_gets_the_packages_of_its_day():
    late = run_of("passed").model_copy(update={"status": "stopped", "stopped_by": "time", "seconds": 60})
    assert suggested(late, day=date(2025, 3, 1)) == [{"environment": {"as_of": "2025-03-01"}}]
    busy = {"results": {f"t{n}": TestResult(status="passed", seconds=1) for n in range(50)}, "seconds": 60}
    assert suggested(late.model_copy(update=busy), day=date(2025, 3, 1)) == []


@pytest.mark.parametrize(
    ("client", "message", "server"),
    [
        ("redis>=5", "ConnectionError: Error 111 connecting to localhost:6379. Connection refused.", "redis"),
        ("psycopg2-binary", 'connection to "localhost", port 5432 failed: Connection refused', "postgres"),
        ("PyMySQL", "OperationalError: (2003, \"Can't connect to MySQL server on 'localhost'\")", "mysql"),
        ("redis>=5", "ConnectionError: Max retries exceeded with url: /v1", None),
        ("click", "ConnectionRefusedError: [Errno 111] Connection refused: localhost:6379", None),
    ],
)
def test_a_refusing_server_is_started_if_the_project_depends_on_its_client(client, message, server):
    files = {"pyproject.toml": PYPROJECT.replace("click", client)}
    assert suggested(message, files) == ([{"services": {server: {"image": server}}}] if server else [])


@pytest.mark.parametrize(("lock", "is_tried"), [("notes.txt", True), ("package-lock.json", False)])
def test_javascript_without_a_lock_file_gets_the_packages_of_its_day(lock, is_tried):
    files = {"package.json": '{"devDependencies": {"chai": "*", "mocha": "*"}}', lock: "{}"}
    run = TestRun(unloaded={"test/a.js::": "Error [ERR_REQUIRE_ESM]: require() of ES Module chai.js"})
    found = suggested(run, files, date(2022, 3, 1), "node")
    assert found == [{"environment": {"as_of": "2022-03-01"}}] * is_tried


def test_a_package_of_the_ci_that_debian_lacks_is_dropped_and_the_users_own_is_not():
    config = Config.model_validate({"environment": {"packages": ["zsh", "nushell", "libold1"]}})
    log = "E: Unable to locate package nushell\nE: Package 'libold1' has no installation candidate"
    symptoms = Symptoms(failed_setup(log))
    assert settings_of(unknown_packages(symptoms, config, ())) == {"environment": {"packages": ["zsh"]}}
    assert list(unknown_packages(symptoms, config, ["nushell", "libold1"])) == []


NODE_LOCKS = {
    "package-lock.json": """{"packages": {
    "node_modules/@docs/cli": {
      "version": "1.0.0"
    },
    "node_modules/docs": {
      "dependencies": {
        "@docs/cli": "1.0.0"
      }
    },
    "node_modules/mocha": {}},
  "dependencies": {"@docs/cli": {}}}""",
    "pnpm-lock.yaml": "snapshots:\n  '@docs/cli@1.0.0': {}\n  docs@2.0.0(x@1.0.0):\n    dependencies:\n"
    "      '@docs/cli': 1.0.0\n  mocha@1.0.0: {}\n",
    "yarn.lock": '"@docs/cli@1.0.0":\n  version "1.0.0"\n\n'
    'docs@^2:\n  dependencies:\n    "@docs/cli" "1.0.0"\n',
    "bun.lock": '{"packages": {\n    "docs": ["docs@2.0.0", "", '
    '{ "dependencies": { "@docs/cli": "1.0.0" } }],\n}}',
}
TOOLS = {"docs": "^2", "mocha": "1", "style": "github:acme/style#v1"}


def left_out(log, manifest, lock="package-lock.json"):
    files = {"package.json": json.dumps(manifest), lock: NODE_LOCKS[lock]}
    return [mend["environment"]["without"] for mend in suggested(failed_setup(log), files, toolchain="node")]


@pytest.mark.parametrize("lock", NODE_LOCKS)
@pytest.mark.parametrize(
    "log",
    [
        " ERR_PNPM_FETCH_404  GET https://mirror.test/@docs/cli/-/cli-1.0.0.tgz: Not Found - 404",
        "npm error 404 Not Found - GET http://mirror:8081/npm/@docs%2fcli - Not found",
        'error Error: https://mirror.test/@docs/cli/-/cli-1.0.0.tgz: Request failed "403 Forbidden"',
        "npm error notarget No matching version found for @docs/cli@1.0.0.",
    ],
)
def test_a_tool_that_the_registry_refuses_is_left_out_unless_the_product_needs_it(log, lock):
    assert left_out(log, {"devDependencies": TOOLS}, lock) == [["docs"]]
    assert left_out(log, {"devDependencies": TOOLS, "dependencies": {"@docs/cli": "1"}}, lock) == []


@pytest.mark.parametrize(
    ("log", "without"),
    [
        (
            "npm error network request to https://codeload.github.com/a failed: getaddrinfo ENOTFOUND",
            [["style"]],
        ),
        ("ssh: Could not resolve hostname github.com: Temporary failure in name resolution", [["style"]]),
        ("npm error network request to https://mirror.test/docs failed: getaddrinfo ENOTFOUND", []),
        ("npm error network request to https://codeload.github.com/a failed: ETIMEDOUT", []),
    ],
)
def test_a_tool_from_a_host_that_is_unknown_here_is_left_out(log, without):
    assert left_out(log, {"devDependencies": TOOLS}) == without


def test_tables_that_are_missing_call_for_the_projects_migrations():
    lacks, services = 'UndefinedTable: relation "shop.items" does not exist', {"db": "postgres"}
    assert suggested(lacks, {"alembic.ini": ""}, services=services) == [
        {"test": {"prepare": ["alembic upgrade head"]}}
    ]
    assert suggested(lacks, {"alembic.ini": ""}) == suggested(lacks, services=services) == []
    scripts = {"package.json": json.dumps({"scripts": {"migrate:down": "x", "db:migrate": "y"}})}
    [mend] = suggested(lacks, scripts, toolchain="node", services=services)
    assert mend["test"]["prepare"] == ["npm run db:migrate"]


def test_a_client_that_looks_for_a_socket_is_sent_to_the_port():
    lacks = 'connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed: No such file'
    host = {"environment": {"variables": {"PGHOST": "localhost"}}}
    assert suggested(lacks, services={"db": "postgres"}) == [host]
    assert suggested(lacks) == [host | {"services": {"postgres": {"image": "postgres"}}}]


def test_tests_that_skip_beside_their_server_get_the_clients_library():
    skips = run_of(*["skipped"] * 3, *["passed"] * 17, message="Skipped: no PostgreSQL server here")
    assert suggested(skips, services={"db": "postgres"}) == [{"environment": {"packages": ["libpq5"]}}]
    assert suggested(skips) == []


@pytest.mark.parametrize(("finished", "is_tried"), [(2, True), (500, False)])
def test_tests_that_hang_get_the_server_whose_client_the_project_has(finished, is_tried):
    results = {f"t{n}": TestResult(status="passed", seconds=1) for n in range(finished)}
    run = TestRun(status="stopped", stopped_by="time", seconds=600, results=results)
    found = suggested(run, {"pyproject.toml": PYPROJECT.replace("click", "redis")})
    assert found == [{"services": {"redis": {"image": "redis"}}}] * is_tried
