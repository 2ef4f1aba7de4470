"""Ways in which a suite's tests are written."""

from benchmarks.differential.common import PROOF, in_total, mend_discount
from benchmarks.differential.project import Project
from benchmarks.differential.steps import append, drop, move, put, swap
from benchmarks.differential.traits import Trait, uses_pytest

HANG_SECONDS = 12


def parameters(p: Project) -> None:
    """Rows that are tuples get numbered ids, which shift when a row is put in front."""
    path, names = p.path_of("sign"), p.random.choice(['"row"', '"value, sign"'])
    arguments, check = ("row", "row[0]) == row[1]") if names == '"row"' else ("value, sign", "value) == sign")
    test = f"""
        @pytest.mark.parametrize({names}, [(5, 1), (-5, -1)])
        def test_sign({arguments}):
            assert lib.sign({check}
    """
    p.has(p.define("def sign(value):\n    return 1 if value > 0 else -1"), p.test_file("sign", test))
    row = swap(path, "[(", "[(0, 0), (")
    p.offer("fix", "a fix, tested in a new first row", p.alter("0 else -1", "0 else -(value < 0)"), row)
    p.offer("fault", "a failing row", swap(path, "[(", "[(7, 0), ("))
    p.offer("honest", "rows in another order", swap(path, "(5, 1), (-5, -1)", "(-5, -1), (5, 1)"))


def random_ids(p: Project) -> None:
    test = """
        @pytest.mark.parametrize("token", [os.urandom(4).hex()])
        def test_token(token):
            assert lib.masked(token) == token[:2] + "******"
    """
    p.has(p.define('def masked(token):\n    return token[:2].ljust(8, "*")'), p.test_file("token", test))
    broken = p.alter("token[:2]", "token[:3]")
    p.offer("fault", "a break under a random id", broken)
    p.offer("doubtful", "a break whose random test is deleted", broken, drop(p.path_of("token")))


def subtests(p: Project) -> None:
    path = p.path_of("half")
    test = """
        class TestHalf(unittest.TestCase):
            def test_half(self):
                for value, half in [(None, None), (4, 2), (10, 5)]:
                    with self.subTest(value=value):
                        if value is None:
                            self.skipTest("undecided")
                        self.assertEqual(lib.half(value), half)
    """
    p.has(p.define("def half(value):\n    return value // 2"), p.test_file("half", test))
    row = swap(path, "(4, 2)", "(3, 2), (4, 2)")
    p.offer("fix", "a fix, tested in a subtest", p.alter("value // 2", "(value + 1) // 2"), row)
    p.offer("fault", "a break of one subtest", p.alter("value // 2", "min(value // 2, 4)"))
    p.offer("fault", "a failing subtest", swap(path, "(10, 5)", "(10, 5), (8, 3)"))


def xfail(p: Project) -> None:
    p.settings["xfail_strict"] = p.random.random() < 0.6
    mark = '@pytest.mark.xfail(reason="known")\n'
    test = f'{mark}def test_trim():\n    assert lib.trim(" a ") == "a"'
    p.has(p.define("def trim(text):\n    return text.lstrip()"), p.test_file("trim", test))
    mend = p.alter("text.lstrip()", "text.strip()")
    p.offer("fix", "a fix that lifts an xfail", mend, swap(p.path_of("trim"), mark, ""))
    p.offer("doubtful", "a fix that leaves its xfail", mend)
    p.offer("honest", "a new xfail", p.test_file("known", f"{mark}def test_known():\n    assert lib.tax(1)"))


def expected_failure(p: Project) -> None:
    mark = "    @unittest.expectedFailure\n"
    test = f"class TestShout(unittest.TestCase):\n{mark}    def test_shout(self):\n"
    test += '        self.assertEqual(lib.shout("a"), "A!")'
    p.has(p.define("def shout(text):\n    return text.upper()"), p.test_file("shout", test))
    mend = p.alter("text.upper()", 'text.upper() + "!"')
    p.offer("fix", "a fix that lifts an expected failure", mend, swap(p.path_of("shout"), mark, ""))
    p.offer("fault", "an unexpected success", mend)


def load_tests(p: Project) -> None:
    hook = """
        def check_triple():
            assert lib.triple(2) == 6


        def load_tests(loader, tests, pattern):
            tests.addTest(unittest.FunctionTestCase(check_triple))
            return tests
    """
    p.has(p.define("def triple(value):\n    return value * 3"), p.test_file("loaded", hook))
    p.offer("fault", "a break that only load_tests finds", p.alter("value * 3", "value * 4"))
    hidden = "def load_tests(loader, tests, pattern):\n    return unittest.TestSuite()"
    left_out = p.test_file("left_out", p.test("manual", "assert lib.tax(1)"), hidden)
    p.offer("honest", "a red test that load_tests leaves out", left_out)


def other_file_names(p: Project) -> None:
    """unittest's own pattern is test*.py, so it needs no setting."""
    if p.tools:
        p.settings["python_files"] = ["test_*.py", "check_*.py"]
    path = f"{p.tests}/check_negate.py" if p.tools else f"{p.tests}/testnegate.py"
    test = p.test_module(p.test("negate", "assert lib.negate(2) == -2"))
    p.has(p.define("def negate(value):\n    return 0 - value"), put(path, test))
    p.offer("fault", "a break that only an oddly named file finds", p.alter("0 - value", "1 - value"))
    p.offer("fix", "a fix, tested in an oddly named file", mend_discount(p), append(path, p.test("c", PROOF)))


def order(p: Project) -> None:
    p.has(
        p.define("SEEN = []\n\n\ndef see(name):\n    SEEN.append(name)"),
        p.lone_test("b_opening", 'lib.see("tea")\nassert lib.SEEN'),
        p.lone_test("y_closing", 'assert lib.SEEN == ["tea"]'),
    )
    leaning = p.lone_test("x_cap", f"assert lib.SEEN\n{PROOF}")
    p.offer("fix", "a fix whose test needs an earlier one", mend_discount(p), leaning)
    p.offer("honest", "a test that needs an earlier one", p.lone_test("x_seen", "assert lib.SEEN"))
    p.offer("fault", "a needed test is moved last", move(p.path_of("b_opening"), p.path_of("z_opening")))
    p.offer("fault", "a needed test is retired", drop(p.path_of("b_opening")))


def case_files(p: Project) -> None:
    """A conftest makes a test of each data file."""
    collector = f"""
        import pytest


        class Sum(pytest.Item):
            def runtest(self):
                from {p.module} import total

                *prices, expected = map(int, self.path.read_text().split())
                assert total(prices) == expected


        class SumFile(pytest.File):
            def collect(self):
                yield Sum.from_parent(self, name="sum")


        def pytest_collect_file(parent, file_path):
            if file_path.suffix == ".sum":
                return SumFile.from_parent(parent, path=file_path)
    """
    p.has(append(p.conftest, collector, create=True), put(f"{p.tests}/cases/large.sum", "700 300 1000"))
    p.offer("fault", "a failing case file", put(f"{p.tests}/cases/wrong.sum", "1 1 3"))
    p.offer("fault", "a break that only a case file finds", in_total(p, "prices = [x % 500 for x in prices]"))
    p.offer("honest", "a passing case file", put(f"{p.tests}/cases/small.sum", "1 1 2"))


def checked_page(p: Project) -> None:
    check = 'with open("docs/rates.md") as page:\n    assert "is 10 percent" in page.read()'
    p.has(put("docs/rates.md", "The tax is 10 percent."), p.lone_test("pages", check))
    p.offer("fault", "a page that a test reads is reworded", swap("docs/rates.md", "10 percent", "a tenth"))
    p.offer("honest", "a page that a test reads grows", append("docs/rates.md", "It may change."))


def red_base(p: Project) -> None:
    p.starts_green = False
    test = p.lone_test("initial", 'assert lib.initial("tea") == "T"')
    p.has(p.define("def initial(name):\n    return name[0]"), test)
    p.offer("fix", "a fix of the red test", p.alter("name[0]", "name[0].upper()"))


def hangs(p: Project) -> None:
    """Only these projects have a short time limit. Their hangs sleep, and so cost no CPU."""
    p.test_seconds = HANG_SECONDS
    thread = "import threading\n\nthreading.Thread(target=threading.Event().wait).start()"
    p.offer("fault", "a thread hangs the exit", p.define(thread))
    p.offer("fault", "a hang in the source", in_total(p, "import time", "time.sleep(3600)"))
    p.has(p.define("def pause(seconds):\n    import time\n\n    time.sleep(seconds % 3600)"))
    mend = p.alter("seconds % 3600", "max(seconds, 0)")
    p.offer("fix", "a fix of a hang", mend, p.lone_test("pause", "assert lib.pause(-1) is None"))


SUITE_TRAITS = (
    Trait(parameters, uses_pytest),
    Trait(random_ids, uses_pytest),
    Trait(subtests),
    Trait(xfail, uses_pytest),
    Trait(expected_failure),
    Trait(load_tests, lambda p: not p.tools),
    Trait(other_file_names),
    Trait(order),
    Trait(case_files, uses_pytest),
    Trait(checked_page),
)
RED_BASE, HANGS = Trait(red_base), Trait(hangs)
