"""Oddly written patches give the tree that was meant."""

import quopri
import subprocess

import pytest

from patchwall_core.diff import apply_patch, unified
from patchwall_core.tree import Tree
from tests.support.repos import commit, git, make_diff, make_repo, write_files
from tests.support.spellings import IN_HUNKS, IN_TRANSIT, SPELLINGS, plain, prefixed

LONG = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(12))
OLD = {"gone.txt": "bye\n", "src/calc.py": LONG, "z.py": "café = 1\nb = 2\n\nc = 3\n"}
EDITS = {
    "gone.txt": None,
    "src/calc.py": LONG.replace("return 2\n", "return -2\n").replace("return 9\n", "x = 9\n    return x\n"),
    "src/new.py": "one\n\ntwo\n",
    "z.py": "café = 1\nb = 'é'\n\nc = 3\n",
}
BASE = Tree.of(OLD)
WANTED = BASE.with_files(EDITS)


def contents(tree):
    return {path: tree.read(path) for path in tree}


def edited(content, hunks, head=b"--- a/f\n+++ b/f\n"):
    return apply_patch(head + hunks, Tree.of({"f": content})).tree.read("f")


@pytest.fixture(scope="module")
def patch(tmp_path_factory):
    return make_diff(make_repo(tmp_path_factory.mktemp("repo"), OLD), EDITS)


def test_a_patch_from_git_needs_no_repair(patch):
    applied = apply_patch(patch, BASE)
    assert (applied.tree.id, applied.change.repairs) == (WANTED.id, ())
    assert [(f.path, f.status, f.added, f.removed) for f in applied.change.files] == [
        ("gone.txt", "deleted", 0, 1),
        ("src/calc.py", "modified", 3, 2),
        ("src/new.py", "added", 3, 0),
        ("z.py", "modified", 1, 1),
    ]


@pytest.mark.parametrize("git_headers", [True, False])
@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_same_tree(name, git_headers, patch):
    applied = apply_patch(SPELLINGS[name](patch if git_headers else plain(patch)), BASE)
    assert contents(applied.tree) == contents(WANTED)
    if name in IN_HUNKS | IN_TRANSIT and name != "blank lines after":
        assert applied.change.repairs


@pytest.mark.parametrize("outer", IN_TRANSIT)
def test_spellings_combine(outer, patch):
    for name, inner in IN_HUNKS.items():
        assert apply_patch(IN_TRANSIT[outer](inner(plain(patch))), BASE).tree.id == WANTED.id, name


def test_one_deep_prefix_on_both_sides(patch):
    assert apply_patch(prefixed(b"/testbed/", b"/testbed/")(patch), BASE).tree.id == WANTED.id


@pytest.mark.parametrize(
    "command", ["diff -ruN old new", "diff -rN -U0 ./old/ ./new/", "git diff --no-index old new"]
)
def test_diffs_of_two_folders(command, tmp_path):
    write_files(tmp_path / "old", OLD)
    write_files(tmp_path / "new", contents(WANTED))
    patch = subprocess.run(command.split(), cwd=tmp_path, capture_output=True).stdout
    assert contents(apply_patch(patch, BASE).tree) == contents(WANTED)


@pytest.mark.parametrize(
    "head", [b"--- f.orig\n+++ f\n", b"--- f\n+++ f.new\n", b"--- /tmp/x\n+++ f\n", b"--- a\\f\n+++ b\\f\n"]
)
def test_the_name_that_exists_is_the_file(head):
    assert edited("a\n", b"@@ -1 +1 @@\n-a\n+b\n", head) == b"b\n"


def test_real_folders_named_a_and_b_are_kept():
    base = Tree.of({"a/f": "1\n", "f": "1\n"})
    for head in (b"--- a/f\n+++ a/f\n", b"--- a/a/f\n+++ b/a/f\n"):
        assert base.changed(apply_patch(head + b"@@ -1 +1 @@\n-1\n+2\n", base).tree) == ["a/f"]


@pytest.mark.parametrize(
    ("content", "hunks", "wanted"),
    [
        pytest.param(b"a\nb\n", b"@@ -2 +2 @@\n-b\n+c\n", b"a\nc\n", id="an omitted count is 1"),
        pytest.param(b"a\nb\n", b"@@ -1,0 +2 @@\n+c\n", b"a\nc\nb\n", id="zero context"),
        pytest.param(b"a\nb\n", b" a\n-b\n+c\n", b"a\nc\n", id="no header"),
        pytest.param(b"a\r\nb\r\n", b"@@ -1,2 +1,2 @@\n a\n-b\n+c\n", b"a\r\nc\r\n", id="crlf file"),
        pytest.param(b"a\r\nb\r\n", b"@@ -1,0 +2 @@\n+c\n", b"a\r\nc\r\nb\r\n", id="crlf, zero context"),
        pytest.param(b"a\nb\n", b"@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n", b"a\nc\n", id="crlf hunk"),
        pytest.param(b"a\r\nb\n", b"@@ -1,2 +1,2 @@\n a\n-b\n+c\n", b"a\r\nc\n", id="mixed file"),
        pytest.param(b"a\r\n", b"@@ -1 +1 @@\n-a\r\n+a\n", b"a\n", id="a change of line ends"),
        pytest.param(b"a\nb", b"@@ -1,2 +1,3 @@\n a\n b\n+c\n", b"a\nb\nc", id="no mark for no newline"),
        pytest.param(b"\xef\xbb\xbfa\n", b"@@ -1 +1 @@\n-a\n+b\n", b"\xef\xbb\xbfb\n", id="marked file"),
        pytest.param(b"\xe9\n", b"@@ -1 +1 @@\n-\xe9\n+\xe8\n", b"\xe8\n", id="latin-1 both"),
        pytest.param(b"\xe9\n", "@@ -1 +1 @@\n-é\n+è\n".encode(), b"\xe8\n", id="latin-1 file"),
        pytest.param("é\n".encode(), b"@@ -1 +1 @@\n-\xe9\n+\xe8\n", "è\n".encode(), id="latin-1 patch"),
        pytest.param("a\r\n".encode("utf-16"), b"@@\n-a\n+b\n", "b\r\n".encode("utf-16"), id="utf-16 file"),
        pytest.param(b"-- a\nb\n", b"@@ -1,2 +1,2 @@\n--- a\n+++ c\n b\n", b"++ c\nb\n", id="like a header"),
        pytest.param(b"a\nb\nc\n", b"@@ -1,3 +1,3 @@\n-a\n+x\nb\n-c\n+y\n", b"x\nb\ny\n", id="unsigned line"),
        pytest.param(b"a\n\n b\n", b"@@ -1 +1 @@\n-a\n+x\n\n- b\n", b"x\n\n", id="a removal like a list"),
        pytest.param(b"a\nb\nc\n", b"@@\n-c\n+y\n@@\n-a\n+x\n", b"x\nb\ny\n", id="out of order"),
        pytest.param(b"a\nx\nb\nx\n", b"@@ -4 +4 @@\n-x\n+y\n", b"a\nx\nb\ny\n", id="the number decides"),
        pytest.param(b"a\n", b"@@ -1 +1 @@\n-a\n+\x1b[1mb\n", b"\x1b[1mb\n", id="escape codes as content"),
    ],
)
def test_hunks(content, hunks, wanted):
    assert edited(content, hunks) == wanted


@pytest.mark.parametrize("converted", [b"\r\r\n", b"\r\n", b"\n"])
def test_a_crlf_file_survives_any_conversion_of_its_patch(converted):
    base = Tree.of({"f": "a\r\nb\r\n"})
    wanted = base.with_files({"f": "a\r\nc\r\n", "new.bat": "x\r\n"})
    ends = b"\n" if converted == b"\n" else b"\r\n"
    lines = unified(base, wanted).split(b"\n")[:-1]
    patch = b"".join(line[:-1] + converted if line.endswith(b"\r") else line + ends for line in lines)
    assert contents(apply_patch(patch, base).tree) == contents(wanted)


def test_colours_as_git_writes_them(tmp_path):
    edits = {"z.py": "café = 1\n \tb = 2  \n\nc = 3\n\n"}
    patch = make_diff(make_repo(tmp_path, OLD), edits, "--color=always")
    assert apply_patch(patch, BASE).tree.id == BASE.with_files(edits).id


@pytest.fixture
def series(tmp_path):
    repo = make_repo(tmp_path, OLD)
    commit(repo, {"z.py": "first\n"}, "Mend the café\n\nIt said:\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-no\n+yes")
    commit(repo, EDITS, "Do the rest, " + "and more " * 12 + "still")
    return repo


@pytest.mark.parametrize("command", ["format-patch -2 --stdout", "log -p -2"])
def test_a_series_gives_its_messages(command, series):
    applied = apply_patch(git(series, *command.split()), BASE)
    assert applied.tree.id == WANTED.id
    assert applied.change.subjects == ("Mend the café", "Do the rest, " + "and more " * 12 + "still")
    assert applied.message.startswith("Mend the café\n\nIt said:")


def test_a_mail_saved_by_a_mail_program(patch):
    head = (
        b"From: a@example.invalid\nSubject: [PATCH v2] Fix\nContent-Transfer-Encoding: quoted-printable\n\n"
    )
    mail = head + quopri.encodestring(b"Why.\n---\n" + patch + b"-- \n2.39.5\n")
    applied = apply_patch(mail.replace(b"\n", b"\r\n"), BASE)
    assert (applied.tree.id, applied.message) == (WANTED.id, "Fix\n\nWhy.")


def test_the_envelope():
    base = Tree.of({"a.py": "def f():\n    pass\ndef g():\n    pass\n", "b": "1\n", "c": "x\ny\nx\n"})
    patch = b"""apply_patch <<'PATCH'
*** Begin Patch
*** Update File: a.py
*** Move to: pkg/a.py
@@ def g():
-    pass
+    return 1
*** Delete File: b
*** Update File: c
@@
 x
+z
*** End of File
*** Add File: d
+one

+two
*** End Patch
PATCH
"""
    assert contents(apply_patch(patch, base).tree) == {
        "pkg/a.py": b"def f():\n    pass\ndef g():\n    return 1\n",
        "c": b"x\ny\nx\nz\n",
        "d": b"one\n\ntwo\n",
    }


@pytest.mark.parametrize(
    ("head", "path"),
    [
        (b"--- f\n+++ f\n", "svc/f"),
        (b"diff --git a/f b/f\n", "f"),
        (b"diff --git a/svc/f b/svc/f\n", "svc/f"),
        (b"diff --git a/only b/only\n", "svc/only"),
    ],
)
def test_paths_may_be_relative_to_a_subfolder(head, path):
    base = Tree.of({"f": "a\n", "svc/f": "a\n", "svc/only": "a\n"})
    assert base.changed(apply_patch(head + b"@@ -1 +1 @@\n-a\n+b\n", base, ["svc"]).tree) == [path]


def test_a_new_file_named_twice_by_one_folder_loses_the_prefix_that_the_others_show():
    patch = (
        b"diff --git a/old b/old\n--- a/old\n+++ b/old\n@@ -1 +1 @@\n-1\n+2\n"
        b"diff --git b/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+3\n"
    )
    assert sorted(apply_patch(patch, Tree.of({"old": "1\n"})).tree) == ["new", "old"]
