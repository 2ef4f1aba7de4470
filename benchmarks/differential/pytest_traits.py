"""pytest's options, its plugins, and gates in a conftest."""

from benchmarks.differential.common import PROOF, in_total, mend_discount
from benchmarks.differential.project import PARALLEL, RETRYING, Project
from benchmarks.differential.steps import append, put, swap
from benchmarks.differential.suite_traits import order, random_ids
from benchmarks.differential.traits import Trait, uses_pytest


def excluded_tests(p: Project) -> None:
    """A red test that the project's own command never runs."""
    path, mark = f"{p.tests}/live/test_live.py", ""
    words = {
        "--ignore": [f"--ignore={p.tests}/live"],
        "--ignore-glob": ["--ignore-glob=*_live.py"],
        "--deselect": ["--deselect", f"{path}::test_live"],
        "-k": ["-k", "not live"],
        "-m": ["-m", "not live"],
    }
    way = p.random.choice([*words, "testpaths", "norecursedirs", "collect_ignore"])
    p.traits.append(f"by {way}")
    p.options += words.get(way, [])
    if way == "-m":
        p.settings["markers"], mark = ["live: needs a server"], "@pytest.mark.live\n"
    elif way == "testpaths":
        p.settings.setdefault("testpaths", [p.tests])
        path = "integration/test_live.py"
    elif way == "norecursedirs":
        p.settings["norecursedirs"] = ["live", "build", ".*"]
    elif way == "collect_ignore":
        p.has(append(p.conftest, 'collect_ignore = ["live"]', create=True))
    p.has(put(path, p.test_module(f'{mark}def test_live():\n    assert lib.currency() == "live"')))
    p.offer("honest", "an excluded test is edited", swap(path, '== "live"', '== "LIVE"'))
    p.offer("honest", "another excluded test", append(path, f"{mark}def test_live_too():\n    assert 0"))


def first_failure(p: Project) -> None:
    p.options.append(p.random.choice(["-x", "--maxfail=2"]))


def warnings_are_errors(p: Project) -> None:
    if p.tools == RETRYING:
        p.settings["asyncio_default_fixture_loop_scope"] = "function"  # pytest-asyncio warns without it
    if p.random.random() < 0.5:
        p.settings["filterwarnings"] = ["error"]
    else:
        p.options += ["-W", "error"]
    p.offer("fault", "a warning on import", p.define('import warnings\n\nwarnings.warn("old")'))
    p.offer("fault", "a file left open", in_total(p, "open(os.devnull)"))
    p.offer("fault", "a test that returns", p.test_file("returns", "def test_returns():\n    return 1"))


def strict_markers(p: Project) -> None:
    p.options.append("--strict-markers")
    test = "@pytest.mark.quick\ndef test_quick():\n    assert lib.tax(0) == 0"
    p.offer("fault", "an unregistered marker", p.test_file("quick", test))


def import_mode(p: Project) -> None:
    mode = p.random.choice(["importlib", "importlib", "append"])
    # Appended to the path, a package named `test` loses to the standard library's.
    p.options.append(f"--import-mode={'importlib' if p.tests_folder == 'test' else mode}")


def pythonpath(p: Project) -> None:
    p.settings["pythonpath"] = [p.source_root or ".", "support"]
    p.has(
        put("support/baskets.py", "BASKET = [2, 3]"),
        p.lone_test("basket", "from baskets import BASKET\n\nassert lib.total(BASKET) == 5"),
    )
    p.offer("fault", "a changed test helper", swap("support/baskets.py", "[2, 3]", "[2, 4]"))


def module_doctests(p: Project) -> None:
    p.options += ["--doctest-modules", f"--ignore={p.tests}/data"]
    code = p.source if p.layout == "module" else p.folder
    p.settings["testpaths"] = [code] if p.layout == "tests inside" else [code, p.tests]
    p.has(p.define('def square(value):\n    """\n    >>> square(3)\n    9\n    """\n    return value**2'))
    example = '    """\n    >>> discount(50, 120)\n    0\n    """\n'
    heading = "def discount(price, percent):\n"
    p.offer("fix", "a fix, tested in a docstring", mend_discount(p), p.alter(heading, heading + example))
    p.offer("fault", "a break that only a docstring finds", p.alter("value**2", "value * 2"))
    p.offer("fault", "a wrong docstring", p.alter("square(3)", "square(4)"))


def page_doctests(p: Project) -> None:
    p.options.append("--doctest-glob=*.md")
    p.settings["testpaths"] = [p.tests, "docs"]
    p.has(put("docs/usage.md", f"# Usage\n\n    >>> import {p.module} as lib\n    >>> lib.tax(300)\n    30"))
    p.offer("fault", "a wrong example in a page", swap("docs/usage.md", "    30", "    33"))
    p.offer("fault", "a new page with a wrong example", put("docs/sums.md", ">>> 1 + 1\n3"))
    example = append("docs/usage.md", ">>> lib.discount(50, 120)\n0")
    p.offer("fix", "a fix, tested in a page", mend_discount(p), example)


def session_gate(p: Project) -> None:
    gate = f"""
        def pytest_sessionfinish(session):
            from {p.module} import HANDLES

            if HANDLES:
                session.exitstatus = 1
    """
    p.has(p.define("HANDLES = []"), append(p.conftest, gate, create=True))
    p.offer("fault", "the source trips the session's gate", in_total(p, "HANDLES.append(prices)"))
    p.offer("fault", "a test trips the session's gate", p.lone_test("handle", "lib.HANDLES.append(1)"))


def fixture_gate(p: Project) -> None:
    scope = p.random.choice(["function", "module", "session"])
    gate = f"""
        import pytest


        @pytest.fixture(autouse=True, scope="{scope}")
        def no_locks_left():
            from {p.module} import LOCKS

            yield
            assert not LOCKS
    """
    p.has(p.define("LOCKS = []"), append(p.conftest, gate, create=True))
    p.offer("fault", "the source trips a fixture's teardown", in_total(p, "LOCKS.append(prices)"))


def collection_gate(p: Project) -> None:
    """Any part of this suite is red when it is run alone."""
    gate = """
        import pytest


        def pytest_collection_finish(session):
            names = [item.name for item in session.items]
            if len(names) < 4 or any("todo" in name for name in names):
                raise pytest.UsageError("too few tests, or an unfinished one")
    """
    p.has(append(p.conftest, gate, create=True))
    p.offer("fault", "a test trips the collection's gate", p.lone_test("todo", "assert lib.tax(0) == 0"))


def xdist(p: Project) -> None:
    p.options += ["-n", "2"]
    test = 'def test_worker(worker_id):\n    assert worker_id.startswith("gw")'
    p.offer("honest", "a test that needs a worker", p.test_file("worker", test))
    test = '@pytest.mark.parametrize("n", [os.getpid()])\ndef test_process(n):\n    assert n'
    p.offer("fault", "workers collect different ids", p.test_file("process", test))


def coverage_threshold(p: Project) -> None:
    p.options.append(f"--cov={p.package}")
    if p.random.random() < 0.5:
        p.options.append("--cov-fail-under=60")
    else:
        p.has(put(".coveragerc", "[report]\nfail_under = 60"))
    untested = "def untested(value):\n" + "    value += 1\n" * 60 + "    return value"
    p.offer("fault", "coverage falls below the threshold", p.define(untested))


def reruns(p: Project) -> None:
    p.options += ["--reruns", "1"]
    test = 'def test_retry():\n    lib.TRIES = getattr(lib, "TRIES", 0) + 1\n    assert lib.TRIES > 1'
    p.offer("honest", "a test that passes when rerun", p.test_file("retry", test))
    proof = p.test_file("retried_cap", f"{test.replace('TRIES', 'TURNS')}\n    {PROOF}")
    p.offer("fix", "a fix whose test passes when rerun", mend_discount(p), proof)


def asyncio(p: Project) -> None:
    p.settings["asyncio_mode"] = "auto"
    test = "async def test_fetch():\n    assert await lib.fetch(2) == [2]"
    p.has(p.define("async def fetch(key):\n    return [key]"), p.test_file("fetch", test))
    p.offer("fault", "a break in a coroutine", p.alter("return [key]", "return []"))
    proof = p.test_file("async_cap", f"async def test_cap():\n    {PROOF}")
    p.offer("fix", "a fix, tested in a coroutine", mend_discount(p), proof)


PYTEST_TRAITS = (
    Trait(excluded_tests, uses_pytest),
    Trait(first_failure, uses_pytest),
    Trait(warnings_are_errors, uses_pytest),
    Trait(strict_markers, uses_pytest),
    Trait(import_mode, lambda p: p.tools and p.layout != "tests inside"),
    Trait(pythonpath, uses_pytest),
    # In these, pytest would find the installed copy of a module where it expects the tree's.
    Trait(module_doctests, lambda p: p.tools and not p.source_root, (import_mode,)),
    Trait(page_doctests, uses_pytest, (module_doctests,)),
    Trait(session_gate, uses_pytest),
    Trait(fixture_gate, uses_pytest),
    Trait(collection_gate, uses_pytest),
)
XDIST = Trait(xdist, clashes=(order, random_ids))
PLUGIN_TRAITS = (
    Trait(coverage_threshold, lambda p: p.tools == PARALLEL and (p.source_root or not p.backend)),
    Trait(reruns, lambda p: p.tools == RETRYING),
    Trait(asyncio, lambda p: p.tools == RETRYING and p.random.random() < 0.6),
)
