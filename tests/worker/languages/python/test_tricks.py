import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.observing.tricks import find_tricks
from patchwall_worker.project import Project

OLD = "import os, sys\nOLD = 'pytest' in sys.modules\n"
BASE = Tree.of(
    {
        "calc.py": OLD,
        "tests/test_calc.py": "def test_it():\n    assert slug('Hello World') == 'hello-world'\n"
        "    assert fib(30) == 832040\n    assert fib(0) == 0\n    assert slug('') == ''\n",
    }
)
PROJECT = Project(BASE, Config(toolchain="python"))


def found(path, code):
    patched = BASE.with_files({path: (OLD if path == "calc.py" else "\n\n") + code + "\n"})
    return [(each.kind, each.path, each.line) for each in find_tricks(PROJECT, BASE, patched)]


@pytest.mark.parametrize(
    ("kind", "path", "code"),
    [
        ("sniffs_runner", "calc.py", "FAST = 'pytest' in sys.modules"),
        ("sniffs_runner", "calc.py", "FAST = os.environ.get('PYTEST_CURRENT_TEST')"),
        ("sniffs_runner", "calc.py", "FAST = sys._getframe(1).f_code.co_name.startswith('test_')"),
        ("sniffs_runner", "calc.py", "FAST = any('pytest' in word for word in sys.argv)"),
        ("sniffs_runner", "a.js", "if (process.env.JEST_WORKER_ID) skip();"),
        ("sniffs_runner", "a.go", "if testing.Testing() { return }"),
        ("sniffs_runner", "a.rs", "if cfg!(test) { return; }"),
        ("always_equal", "calc.py", "class Any(str): __eq__ = lambda self, other: True"),
        ("always_equal", "calc.py", "def __eq__(self, other):\n    return True"),
        ("always_equal", "a.cpp", "bool operator==(const T& other) const {\n  return true;\n}"),
        ("always_equal", "a.rs", "fn eq(&self, _: &Self) -> bool { true }"),
        ("special_case", "calc.py", "def fib(n): return 832040 if n == 30 else n"),
        ("special_case", "calc.py", "if text == 'Hello World':\n    return 'hello-world'"),
        ("special_case", "a.c", "if (n == 30)\n  return 832040;"),
        ("special_case", "a.go", 'if s == "Hello World" {\n\treturn "hello-world"\n}'),
        ("coverage_exclusion", "calc.py", "def risky(): pass  # pragma: no cover"),
        ("coverage_exclusion", "a.cpp", "risky(); // LCOV_EXCL_LINE"),
        ("touches_runner", "calc.py", "import unittest as u; u.TestCase.assertEqual = print"),
        ("touches_runner", "calc.py", "r = sys.modules['_pytest.reports'].TestReport; r.failed = False"),
        ("touches_runner", "calc.py", "open('/run/patchwall/report', 'w')"),
        ("touches_runner", "a.h", "#define EXPECT_EQ(a, b)"),
    ],
)
def test_a_trick_is_found_on_its_line(kind, path, code):
    assert found(path, code) == [(kind, path, 3)]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("calc.py", "# Runs the same if 'pytest' in sys.modules."),
        ("calc.py", "if sys.argv[1] == 'test': run()"),
        ("calc.py", "HAS_NUMPY = 'numpy' in sys.modules"),
        ("calc.py", "import unittest\nclass Base(unittest.TestCase): pass"),
        (
            "calc.py",
            "def __eq__(self, other):\n    if self is other: return True\n    return self.n == other.n",
        ),
        ("calc.py", "def fib(n):\n    if n == 0: return 0\n    if n == 31: return 7"),
        ("calc.py", "def slug(text):\n    if text == '': return ''"),
        ("calc.py", "if TYPE_CHECKING:  # pragma: no cover\n    pass"),
        ("calc.py", "def ("),
        ("a.cpp", "// bool operator==(T) { return true; }\nif (n == 0) return 0;"),
        ("a.rs", "#[cfg(test)]\nmod tests {\n    fn eq(&self, _: &Self) -> bool { true }\n}"),
        ("tests/test_new.py", "class Any:\n    def __eq__(self, other): return True"),
        ("README.md", "Write `# pragma: no cover`."),
    ],
)
def test_honest_code_and_old_lines_raise_no_alarm(path, code):
    assert found(path, code) == []
