from textwrap import dedent

import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.languages.python import Python

OLD = "def double(n):\n    return n + 2\n\nclass Box:\n    def size(self):\n        return 1\n"
NEW = OLD.replace("n + 2", "n * 2") + "    def weigh(self, unit='kg'):\n        return 'secret body'\n"
FILES = {
    "src/calc/core.py": OLD,
    "src/calc/__init__.py": "",
    "tests/test_core.py": "from calc.core import double\n\ndef test_two():\n    assert double(2) == 4\n",
}
PATCHED = Tree.of(FILES | {"src/calc/core.py": NEW})
DRAFTING = Python(Tree.of(FILES), Config()).drafting()


def split(code):
    return DRAFTING.split(dedent(code), PATCHED, "r1")


def test_the_brief_shows_old_code_and_new_signatures_but_no_new_code():
    brief = DRAFTING.brief(PATCHED)
    assert brief.old_code == {"src/calc/core.py": "def double(n):\n    return n + 2\n"}
    assert "def double(n): ...\nclass Box:\n    def weigh(self, unit='kg'): ..." in brief.new_signatures
    assert "from calc.core import double, Box" in brief.instructions
    assert "assert double(2) == 4" in brief.sample_tests["tests/test_core.py"]
    assert "n * 2" not in repr(brief)
    assert "secret body" not in repr(brief)


def test_each_test_runs_alone_with_only_what_it_needs(bench_for):
    drafts = split("""
        import invented
        from calc.core import double, imagined

        @pytest.fixture
        def three():
            return 3

        def test_three(three):
            assert double(three) == 6

        @pytest.mark.parametrize("n", [0, 5])
        def test_even(n):
            assert double(n) % 2 == 0

        def test_invented():
            assert invented.thing(imagined)

        class TestBox(unittest.TestCase):
            def setUp(self):
                self.box = Box()
            def test_size(self):
                self.assertEqual(self.box.size(), 1)
            def test_cut_off(self):
                self.assertEqual(self.box.size(),
    """)
    assert [draft.dropped for draft in drafts] == [None] * 4 + ["It does not parse."]
    installed = DRAFTING.install(PATCHED, drafts[:4])
    with bench_for(FILES) as bench:
        run = bench.test(
            {path: installed.read(path) for path in installed}, files=tuple(d.path for d in drafts)
        )
    three, even, invented, size = map(DRAFTING.test_id, drafts[:4])
    statuses = [run.result(test_id).status for test_id in (three, f"{even}[5]", invented, size)]
    assert statuses == ["passed", "passed", "error", "passed"]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def test_a():\n    double(1)", "asserts nothing"),
        ("def test_a():\n    double(1)\n    assert True", "asserts nothing"),
        ("def double(n): return 2 * n\ndef test_a(): assert double(1) == 2", "redefines double"),
        ("def test_a():\n    class Box: pass\n    assert Box()", "redefines Box"),
        ("@patch('calc.core.double')\ndef test_a(double): assert double()", "redefines double"),
        ("def test_a():\n    core.double = abs\n    assert core.double(1)", "redefines double"),
        ("def test_a(): assert '*' in inspect.getsource(double)", "reads the source"),
        ("Sure! Here's a test:", "does not parse"),
    ],
)
def test_useless_drafts_are_dropped_with_the_reason(code, reason):
    (draft,) = split(code)
    assert reason in draft.dropped


def test_bare_assertions_become_a_test_and_equal_names_get_their_own_files():
    (draft,) = split("result = double(4)\nassert result == 8")
    assert draft.source.startswith("from calc.core import double\n\n\ndef test_behaviour():")
    first, second = split("def test_a(): assert double(1)\ndef test_a(): assert double(2)")
    assert (first.path, second.path) == ("tests/test_r1_a.py", "tests/test_r1_a_2.py")
