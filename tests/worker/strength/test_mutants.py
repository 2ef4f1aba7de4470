import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.project import Project
from patchwall_worker.strength.changes import changed_source
from patchwall_worker.strength.coverage import Coverage
from patchwall_worker.strength.mutants import choose, tells_nothing_new
from patchwall_worker.syntax import parse


def changed(before, after):
    base = Tree.of(before)
    return changed_source(Project(base, Config(toolchain="python")), base, base.with_files(after))


def candidates(before, after, cap=100, reverts=False):
    return choose(changed(before, after), cap, reverts=reverts)


@pytest.mark.parametrize(
    ("path", "frame", "line", "expected"),
    [
        ("m.py", "def f(a):\n    %s\n", "return a < 3", ["a <= 3", "a >= 3", "a < 4", "return None"]),
        ("m.py", "%s\n", "x = a not in b and not c", ["a in b", "b or not", "and c"]),
        ("m.py", "%s\n", "x -= f(True, 0x0f, 1.5, 'a')", ["x +=", "False", "0x10", "2.5", "'Xa'"]),
        ("m.py", "%s\n    pass\n", "if ready:", ["if not (ready):"]),
        ("m.py", "%s\n", "raise ValueError('bad')", []),
        ("m.cpp", "auto f(int a) {\n%s\n}\n", "return a * 2u;", ["a / 2u", "a * 3u", "return {};"]),
        ("m.cpp", "void f() {\n%s\n}\n", "if (p) out << *p << std::vector<int>();", ["if (!(p))"]),
        ("m.c", "int f(int a) {\n%s\n}\n", "return a++;", ["a--", "return 0;"]),
        (
            "m.go",
            "package m\nfunc f() (bool, error) {\n%s\n}\n",
            "return a > b, nil",
            [">=", "<=", "*new(bool), nil"],
        ),
        (
            "m.rs",
            "fn f() -> bool {\n%s\n}\n",
            "a == 1u8 || true",
            ["&&", "!=", "2u8", "false", "Default::default()"],
        ),
        ("m.js", "function f() {\n%s\n}\n", "return a === b;", ["!==", "return null;"]),
        ("m.ts", "%s\n", "const n: Array<1> = a - 1;", ["a + 1", "a - 2"]),
    ],
)
def test_each_language_gets_its_mutants_and_they_parse(path, frame, line, expected):
    found = candidates({path: frame % ""}, {path: frame % line})
    lines = [candidate.mutant.after for candidate in found]
    assert len(lines) == len(expected), lines
    assert all(any(part in line for line in lines) for part in expected), lines
    assert not any(parse(path, candidate.content).root_node.has_error for candidate in found)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("m.py", "x = 1\n", '"""Of 1 + 1."""\nimport os\nx = 1  # 2 > 1\nlogger.info(\n    "%d", x + 1)\n'),
        ("m.py", "x = f(1,2)\n", "x = f(1, 2)\n"),
        ("m.cpp", "void f() {\n}\n", "void f() {\n/* 1 */\nLOG(INFO) << 1 + 1;\nstd::cerr << 2;\n}\n"),
        ("m.go", "package m\nfunc f() {\n}\n", 'package m\nfunc f() {\nlog.Printf("%d", 1+1)\n}\n'),
        ("m.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests {\n fn g() -> i32 { 1 + 1 }\n}\n"),
        ("m.js", "f()\n", "f()\nconsole.log(1 + 1)\n"),
        ("run.sh", "true\n", "# why\ntrue\n"),
        ("README.md", "a\n", "b\n"),
        ("tests/test_m.py", "x = 1\n", "x = 2\n"),
    ],
)
def test_comments_logging_prose_and_tests_are_no_changed_source(path, before, after):
    assert changed({path: before}, {path: after}) == []


def test_indentation_is_code_in_python():
    assert changed({"m.py": "if a:\n    b()\nc()\n"}, {"m.py": "if a:\n    b()\n    c()\n"})


def test_only_the_changed_line_is_touched_whatever_the_line_ends():
    before = "a = 1\r\né = 'é'; b = 2\r\nc = 3"
    found = candidates({"m.py": before}, {"m.py": before.replace("2", "5")})
    assert {c.content.decode() for c in found} == {
        "a = 1\r\né = 'Xé'; b = 5\r\nc = 3",
        "a = 1\r\né = 'é'; b = 6\r\nc = 3",
    }


def test_single_hunks_are_reverted_in_any_language():
    found = candidates({"m.rb": "a\nb\nc\nd\n"}, {"m.rb": "A\nb\nd\ne\n"}, reverts=True)
    assert {c.content for c in found} == {b"a\nb\nd\ne\n", b"A\nb\nc\nd\ne\n", b"A\nb\nd\n"}


def test_the_cap_is_spread_over_files_and_lines():
    long = "".join(f"x{n} = a + {n}\n" for n in range(100))
    found = [
        c.mutant for c in candidates({"a.py": "", "z.py": ""}, {"a.py": long, "z.py": "y = 1\n"}, 9, True)
    ]
    assert len(found) == 9
    assert {mutant.path for mutant in found} == {"a.py", "z.py"}
    assert {mutant.line // 25 for mutant in found if mutant.path == "a.py"} == {0, 1, 2, 3}
    assert sum(mutant.kind == "revert" for mutant in found) == 2


def test_a_line_inside_a_statement_is_covered_with_it():
    before = "def f():\n    x = g(\n        1,\n    )\n    return h(\n        1,\n    )\n"
    files = changed({"m.py": before, "n.rb": "a\n"}, {"m.py": before.replace("1", "2"), "n.rb": "b\n"})
    coverage = Coverage({"m.py": {1: (), 2: ("test_f",), 5: None}}, files)
    assert (coverage.covered, [line.line for line in coverage.uncovered]) == (1, [6])
    assert coverage.unmeasured == ("n.rb",)
    assert [coverage.tests_of(files[0].new, [line]) for line in (1, 3, 6)] == [None, ("test_f",), ()]


@pytest.mark.parametrize(
    ("path", "line", "is_spared"),
    [
        ("m.py", '__version__ = "1.2.%s"', True),
        ("m.py", "VERSION: str = '1.2.%src1'", True),
        ("m.ts", 'export const version = "1.2.%s";', True),
        ("m.py", 'MIN_VERSION = "1.2.%s"', False),
        ("m.py", 'version = "1.2.%s" if old else "2.0.0"', False),
        ("m.py", 'HOST = "10.0.0.%s"', False),
    ],
)
def test_only_the_number_of_a_release_is_never_worth_a_mutant(path, line, is_spared):
    found = candidates({path: line % 3 + "\n"}, {path: line % 4 + "\n"}, reverts=True)
    assert {tells_nothing_new(each.mutant, []) for each in found} == {is_spared}
