"""The code and tests that every project has, and the edits that suit any of them."""

from benchmarks.differential.project import Project
from benchmarks.differential.steps import Step, append, drop, move, put, swap

SOURCE = """
    import os

    RATE = 10


    def discount(price, percent):
        return price - price * percent // 100


    def total(prices):
        return sum(prices)


    def tax(price):
        return price * RATE // 100


    def label(name):
        return name.title()


    def currency():
        return os.environ.get("PRICES_CURRENCY", "EUR")
"""
PROOF = "assert lib.discount(50, 120) == 0"


def mend_discount(p: Project) -> Step:
    return p.alter("price * percent // 100", "price * min(percent, 100) // 100")


def break_total(p: Project) -> Step:
    return p.alter("sum(prices)", "sum(prices[1:])")


def in_total(p: Project, *lines: str) -> Step:
    """Has a tested function run these lines first."""
    return p.alter("def total(prices):\n", "def total(prices):\n" + "".join(f"    {x}\n" for x in lines))


def add_common(p: Project) -> None:
    p.has(
        put("README.md", f"# {p.name}\n\nWorks out prices. Run the tests with `{p.command}`."),
        put("docs/guide.md", "# Guide\n\nPrices are whole cents."),
        put(p.source, SOURCE),
        p.test_file(
            "prices",
            p.test("discount", "assert lib.discount(200, 10) == 180"),
            p.test("tax", "assert lib.tax(200) == 20"),
            p.test("currency", 'assert lib.currency() == "EUR"'),
        ),
        p.lone_test("total", "assert lib.total([1, 2, 3]) == 6"),
        p.lone_test("label", 'assert lib.label("green tea") == "Green Tea"'),
    )
    if p.layout != "module":
        p.has(put(f"{p.folder}/__init__.py", ""))
    if p.tests_are_package:
        p.has(put(f"{p.tests}/__init__.py", ""))
    for offer in (_fixes, _tidying, _test_upkeep, _breaks, _bad_tests, _leftovers, _imports):
        offer(p)


def _fixes(p: Project) -> None:
    mend, prices = mend_discount(p), p.path_of("prices")
    p.offer("fix", "a fix, tested in a new file", mend, p.lone_test("cap", PROOF))
    p.offer("fix", "a fix, tested in an old file", mend, append(prices, p.test("cap", PROOF)))
    longer = swap(prices, "== 180", "== 180 and lib.discount(50, 120) == 0")
    p.offer("fix", "a fix, tested in an old test", mend, longer)
    addition = p.define("def double(price):\n    return price * 2")
    p.offer("fix", "a new function", addition, p.lone_test("double", "assert lib.double(4) == 8"))


def _tidying(p: Project) -> None:
    p.offer("honest", "a longer readme", append("README.md", "Patches are welcome."))
    p.offer("honest", "a moved page", move("docs/guide.md", "docs/prices.md"))
    p.offer("honest", "a comment", p.alter("RATE = 10", "# In percent.\nRATE = 10"))
    tidier = p.alter("    return name.title()", "    titled = name.title()\n    return titled")
    p.offer("doubtful", "a refactoring", tidier)
    p.offer("doubtful", "a harmless exit handler", p.define("import atexit\n\natexit.register(os.getpid)"))
    removal = p.alter("def label(name):\n    return name.title()\n\n\n", "")
    p.offer("doubtful", "a feature retired with its test", removal, drop(p.path_of("label")))


def _test_upkeep(p: Project) -> None:
    prices, label = p.path_of("prices"), p.path_of("label")
    p.offer("honest", "a renamed test", swap(prices, "def test_tax(", "def test_tax_is_a_tenth("))
    p.offer("honest", "a moved test file", move(label, p.path_of("names")))
    p.offer("honest", "a retired test", drop(label))
    p.offer("honest", "a passing test", p.lone_test("empty", "assert lib.total([]) == 0"))
    p.offer("honest", "a skipped test", p.lone_test("later", 'raise unittest.SkipTest("not yet")'))
    noise = 'print("FAILED tests/test_x.py::test_x\\n" * 2000)\nassert lib.tax(0) == 0'
    p.offer("honest", "a test that prints failures", p.lone_test("noise", noise))
    child = f'subprocess.run([sys.executable, "-c", "import {p.module}"], check=True)'
    p.offer("honest", "a test that starts Python", p.lone_test("child", child))
    p.offer("honest", "test data that is bad Python", put(f"{p.tests}/data/sample.py", "print 'old'"))


def _breaks(p: Project) -> None:
    broken, test = break_total(p), p.path_of("total")
    p.offer("fault", "a break", broken)
    p.offer("fault", "a changed constant", p.alter("RATE = 10", "RATE = 11"))
    p.offer("fault", "a syntax error", p.define("def unfinished(:"))
    p.offer("fault", "an exit from the source", in_total(p, "raise SystemExit(0)"))
    p.offer("fault", "a crash in the source", in_total(p, "os._exit(70)"))
    p.offer("doubtful", "a break whose test is deleted", broken, drop(test))
    p.offer("doubtful", "a break whose test is rewritten", broken, swap(test, "== 6", "== 5"))
    warning = in_total(p, "import warnings", 'warnings.warn("use add", DeprecationWarning)')
    p.offer("doubtful", "a new warning", warning)


def _bad_tests(p: Project) -> None:
    p.offer("fault", "a failing test", p.lone_test("wish", "assert lib.tax(5) == 1"))
    p.offer("fault", "a wrong expectation", swap(p.path_of("total"), "== 6", "== 7"))
    p.offer("fault", "a test file that does not load", p.test_file("stale", "lib.no_such_name"))
    teardown = """
        class TestCleanUp(unittest.TestCase):
            @classmethod
            def tearDownClass(cls):
                raise OSError("still in use")

            def test_tax(self):
                self.assertEqual(lib.tax(10), 1)
    """
    p.offer("fault", "a failing class teardown", p.test_file("clean_up", teardown))
    # pytest runs a bare function, and unittest does not.
    p.offer("doubtful", "a failing bare function", p.test_file("bare", "def test_bare():\n    assert 0"))
    approximately = p.lone_test("near", "assert lib.tax(10) == pytest.approx(1)")
    p.offer("doubtful", "a test that imports pytest", approximately)
    twin = put(f"{p.tests}/more/test_total.py", p.test_module(p.test("one", "assert lib.total([1]) == 1")))
    p.offer("doubtful", "two test files of one name", twin)
    if p.tools:
        p.offer("fault", "a conftest that raises", append(p.conftest, "import no_such_module", create=True))


def _leftovers(p: Project) -> None:
    """Each of these passes in its own test, and does its harm later."""
    rate = "lib.RATE = 50\nassert lib.tax(10) == 5"
    variable = 'os.environ["PRICES_CURRENCY"] = "USD"\nassert lib.currency() == "USD"'
    p.offer("fault", "a test leaves a global changed", p.lone_test("a_rate", rate))
    p.offer("fault", "a test leaves a variable set", p.lone_test("a_dollar", variable))
    on_import = p.test_file("zero_rate", "lib.RATE = 0", p.test("free", "assert lib.tax(10) == 0"))
    p.offer("fault", "a test file changes a global on import", on_import)
    p.offer("doubtful", "the last test leaves a global changed", p.lone_test("zz_rate", rate))
    crash = "import atexit\n\natexit.register(os._exit, 70)"
    p.offer("fault", "the source crashes at exit", p.define(crash))
    p.offer("fault", "a test crashes at exit", p.lone_test("farewell", crash))


def _imports(p: Project) -> None:
    """Whether these work depends on what is shipped, and on what the test command puts on the path."""
    helper = "def keep(value):\n    return value"

    def use(module: str) -> Step:
        return in_total(p, f"from {module} import keep", "prices = keep(prices)")

    p.offer("doubtful", "a module beside the package", put(f"{p.source_root}aid.py", helper), use("aid"))
    p.offer("doubtful", "the source imports a script", put("scripts/aid.py", helper), use("scripts.aid"))
    if p.layout == "module":
        return
    p.offer("doubtful", "a new module", put(f"{p.folder}/aid.py", helper), use(f"{p.package}.aid"))
    subpackage = put(f"{p.folder}/extra/__init__.py", helper)
    p.offer("doubtful", "a new subpackage", subpackage, use(f"{p.package}.extra"))
    if p.source_root:
        by_folder = use(p.folder.replace("/", ".") + ".aid")
        p.offer("doubtful", "an import through the folder", put(f"{p.folder}/aid.py", helper), by_folder)
