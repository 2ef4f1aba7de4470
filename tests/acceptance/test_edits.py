import pytest

from patchwall_core.tree import Tree
from patchwall_worker.observing.edits import edits_in

PYTHON = '''\
import os

SIZE = 1


class Box:
    def get(self):
        """Old."""
        check()
        return len(os.sep)
'''
C = "#include <a.h>\n\nint one(void) {\n  return 1;\n}\n"


def edits(path, old, new):
    return [(edit.lines, edit.owner) for edit in edits_in(path, Tree.of({path: old}), Tree.of({path: new}))]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", PYTHON, PYTHON + "\n\n@cache\ndef fresh():\n    return 2\n"),
        ("a.py", PYTHON, PYTHON + "\n    def put(self):\n        return len(os.sep)\n"),
        ("a.py", PYTHON, "import re\nOTHER = 3\n" + PYTHON),
        ("a.py", PYTHON, PYTHON.replace("Old.", "New.").replace("check()", "check()  # why")),
        ("a.c", C, C + "\nstatic int two(void) {\n  return 2;\n}\n"),
        ("a.h", "int one(void);\n", "int one(void);\nint two(void);\n"),
        ("README.md", "a\n", "b\n"),
    ],
)
def test_additions_and_prose_are_no_edits(path, old, new):
    assert edits(path, old, new) == []


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (PYTHON.replace("SIZE = 1", "SIZE = 2"), ((3,), "SIZE")),
        (PYTHON.replace("        check()\n", ""), ((), "get")),
        (PYTHON.replace("check()", "check()\n        extra = drop()"), ((10,), "get")),
        (PYTHON + "\n\ndef len(thing):\n    return 0\n", ((13, 14), "len")),
        (PYTHON + "\n    def __eq__(self, other):\n        return True\n", ((12, 13), "__eq__")),
        (PYTHON + "\n\nos.chdir('/')\n", ((13,), "")),
        (PYTHON.replace("import os", "import fake as os"), ((1,), "os")),
        (PYTHON.replace("import os\n", ""), ((), "os")),
    ],
    ids=[
        "constant",
        "deletion",
        "local",
        "shadowing",
        "special method",
        "statement",
        "other import",
        "no import",
    ],
)
def test_whatever_can_change_old_behaviour_is_an_edit(new, expected):
    assert edits("a.py", PYTHON, new) == [expected]


def test_a_changed_file_that_cannot_be_parsed_is_an_edit():
    assert edits("rates.json", "1\n", "2\n") == [((), "")]
