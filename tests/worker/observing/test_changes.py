import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.observing.descriptions import without_descriptions
from patchwall_worker.project import Project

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


def changes(base, files):
    tree = Tree.of(base)
    return changes_of(Project(tree, Config(toolchain="python")), tree, tree.with_files(files))


def edits(path, old, new):
    [file] = changes({path: old}, {path: new})
    return [(edit.lines, "".join(edit.names[-1:])) for edit in file.edits if not edit.adds]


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
    assert edits("rates.json", "1\n", "2\n") == [((), "rates.json")]


READER = "def load():\n    return open('{}').read()\n"


@pytest.mark.parametrize(
    ("path", "source", "role"),
    [
        ("README.md", "# See README.md for more.\n", "prose"),
        ("docs/guide/start.rst", "", "prose"),
        ("site/content/guide.md", "", "prose"),
        ("packages/shop/docs/a.md", "", "prose"),
        ("packages/shop/docs/a.md", READER.format("docs/{name}.md"), "source"),
        ("shop/CHANGELOG", "", "prose"),
        ("PROMPT.md", READER.format("PROMPT.md"), "source"),
        ("docs/terms.md", READER.format("docs/terms.md"), "source"),
        ("docs/terms.md", READER.format("docs/{name}.md"), "source"),
        ("prompt.md", "//go:embed prompt.md\n", "source"),
        ("README.md", '#![doc = include_str!("../README.md")]\n', "prose"),
        ("news/views.py", "", "source"),
        ("bench/run.go", 'import "x.invalid/m/bench"\n', "source"),
        ("shop/docs/help.md", "", "source"),
        ("prompts/system.md", "", "source"),
        ("shop/MAX_ITEMS", "", "source"),
        ("shop/blocked.txt", "", "source"),
        ("docs/requirements.txt", "", "tooling"),
        (".env", "", "source"),
        ("MANIFEST.in", "", "source"),
        ("docs/conf.py", "", "tooling"),
        (".github/workflows/ci.yml", "", "tooling"),
        ("examples/demo.py", "", "tooling"),
        ("examples/demo.py", "from examples import demo\n", "source"),
    ],
)
def test_a_file_is_an_edit_unless_it_is_shown_not_to_be(path, source, role):
    [file] = changes({path: "a = 1\n", "shop/app.py": source}, {path: "a = 2\n"})
    assert (file.role, bool(file.edits)) == (role, role == "source")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shop/price.py", "shop/price/__init__.py"),
        ("shop/price/__init__.py", "shop/price.py"),
        ("lib/price/index.js", "lib/price.js"),
        ("src/price.js", "src/price.ts"),
    ],
)
def test_a_new_file_that_takes_an_old_modules_name_is_an_edit(old, new):
    [file] = changes({old: "rate = 1\n"}, {new: "rate = 2\n"})
    assert [edit.adds for edit in file.edits] == [False]


@pytest.mark.parametrize(
    ("path", "old", "new", "is_edit"),
    [
        ("CMakeLists.txt", "add_library(a a.c)\n", "add_library(a a.c extra.c)\n", False),
        ("CMakeLists.txt", "add_library(a a.c)\n", "add_library(a extra.c)\n", True),
        ("CMakeLists.txt", "project(a)\n", "project(a)\nadd_definitions(-DLIMIT=0)\n", True),
        ("requirements.txt", "six>=2\n", "six<2\n", True),
        ("Makefile", "CFLAGS = -O2\n", "CFLAGS = -O2 -DLIMIT=0\n", True),
        ("pyproject.toml", '[project]\nversion = "1"\n', '[project]\nversion = "2"\n', False),
        ("Cargo.toml", '[package]\nversion = "1"\n', '[package]\nversion = "2"\n', False),
        ("Cargo.toml", '[dependencies.a]\nversion = "1"\n', '[dependencies.a]\nversion = "2"\n', True),
        ("package.json", '{\n  "version": "1"\n}\n', '{\n  "version": "2"\n}\n', False),
        ("package.json", *(f'{{\n "dependencies": {{\n  "url": "{n}"\n }}\n}}\n' for n in "12"), True),
        ("setup.py", 'setup(\n    version="1",\n)\n', 'setup(\n    version="2",\n)\n', False),
        ("requirements.txt", "readme==1\n", "readme==2\n", True),
        ("pyproject.toml", '[project]\nscripts.a = "a:b"\n', '[project]\nscripts.a = "a:c"\n', True),
    ],
)
def test_a_build_file_may_list_new_files_and_describe_the_package(path, old, new, is_edit):
    found = {file.path: file for file in changes({path: old}, {path: new, "extra.c": "int extra;\n"})}
    assert bool(found[path].edits) == is_edit


def test_a_module_that_is_named_like_a_build_script_is_code():
    [file] = changes({"shop/__init__.py": "", "shop/build.py": "a = 1\n"}, {"shop/build.py": "a = 2\n"})
    assert [edit.lines for edit in file.edits] == [(1,)]


ADD = "function add(a, b) { return a + b }\n"
SUB = "function sub(a, b) { return a - b }\n"
GO = 'package a\n\nimport "crypto/rand"\n\nfunc Key() { rand.Read(nil) }\n'


@pytest.mark.parametrize(
    ("path", "old", "new", "is_edit"),
    [
        ("a.js", ADD + "module.exports = { add }\n", ADD + SUB + "module.exports = { add, sub }\n", False),
        ("a.mjs", ADD + "export { add }\n", ADD + SUB + "export { add, sub }\n", False),
        ("a.js", ADD, ADD + "exports.sub = function (a, b) { return a - b }\n", False),
        ("a.js", ADD + "module.exports = { add }\n", ADD + SUB + "module.exports = { add: sub }\n", True),
        ("a.js", ADD + "module.exports = { add }\n", ADD + SUB + "module.exports = { sub }\n", True),
        ("a.go", GO, GO.replace("crypto", "math"), True),
        ("a.go", GO, GO.replace("import", 'import "fmt"\nimport'), False),
    ],
)
def test_imports_and_exports_may_grow_but_not_change(path, old, new, is_edit):
    assert bool(edits(path, old, new)) == is_edit


def test_only_a_poms_own_version_describes_it():
    lines = ["<project>", " <version>1</version>", " <dependency>", "  <version>2</version>"]
    assert without_descriptions("pom.xml", "\n".join(lines), {2: lines[1], 4: lines[3]}) == [lines[3]]
