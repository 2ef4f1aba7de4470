"""What cannot be applied exactly is refused, each kind in its own words."""

import re

import pytest

from patchwall_core.diff import MAX_FILES, MAX_PATCH_BYTES, apply_patch, limits, unified
from patchwall_core.diff.binary import encode_literal
from patchwall_core.errors import BadPatch
from patchwall_core.tree import LINK, Tree
from tests.support.repos import make_diff, make_repo
from tests.support.spellings import plain

FILES = {"f": "a\nb\nc\nx\nd\nx\ne\n", "dir/g": "g\n", "logo": b"\0old"}
BASE = Tree.of(FILES).with_files({"link": "/etc"}, LINK)
F = "--- a/f\n+++ b/f\n"


def refusal(patch, base=BASE):
    with pytest.raises(BadPatch) as caught:
        apply_patch(patch.encode() if isinstance(patch, str) else patch, base)
    return caught.value


def creation(path):
    return f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+new\n"


@pytest.mark.parametrize("patch", ["", " \r\n", "\ufeff", F + "@@ -1 +1 @@\n-a\n+a\n"])
def test_empty(patch):
    assert refusal(patch).reason == "empty_patch"


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("I could not fix it.", "holds no diff"),
        ("@@ -1 +1 @@\n-a\n+b\n", "name its file"),
        (F, "holds no change"),
        (F + "@@ -1 +1 @@\n", "cut short"),
        (F + "@@ -1,5 +1,6 @@\n a\n b\n-c\n", "cut short"),
        ("--- /dev/null\n+++ b/n\n@@ -0,0 +1,9 @@\n+one\n+tw", "cut short"),
        ("diff --git a/n b/n\nnew file mode 100644\nindex 0000000..1234567\n", "cut short"),
        ("*** Begin Patch\n*** Update File: f\n-a\n+b\n", "cut short"),
        (F + "@@ -1 +1 @@\n-a\n+z\n```\nAlso:\n```diff\n-e\n+y\n```\n", "belongs to no hunk"),
        ("diff --git a/logo b/logo\nBinary files a/logo and b/logo differ\n", "lacks its data"),
        ("diff --git a/logo b/logo\nGIT binary patch\nliteral 3\nAabcde\n\n", "damaged"),
        ("diff --cc f\n", "merge"),
        ("*** f\n--- f\n***************\n*** 1,2 ****\n", "context diff"),
        ("diff --git a/f b/f\nold mode 100644\nnew mode 040000\n", "mode"),
        (creation("b/../x"), "outside the repository"),
        (creation("/etc/cron.d/x"), "outside the repository"),
        (creation("C:\\x"), "outside the repository"),
        ("--- a/../f\n+++ b/../f\n@@ -1 +1 @@\n-a\n+b\n", "outside the repository"),
        ("diff --git a/f b/x\nrename from f\nrename to ../x\n", "outside the repository"),
        (creation("b/.git/hooks/pre-commit"), r"inside \.git"),
        (creation("b/dir/.GIT./config"), r"inside \.git"),
        (creation('"b/\\056git/config"'), r"inside \.git"),
        (creation('"b/a\\000b"'), "not the path of a file"),
        (creation("b/" + "x" * 300), "exceeds a limit"),
    ],
)
def test_malformed(patch, words):
    bad = refusal(patch)
    assert bad.reason == "malformed_patch"
    assert re.search(words, bad.message)


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        (F + "@@ -1,3 +1,3 @@\n A\n-b\n+z\n c\n", "no line `A`"),
        (F + "@@ -1,3 +1,3 @@\n  a\n-b\n+z\n c\n", "white space"),
        (F + "@@\n-x\n+y\n", r"ambiguous.*lines 4, 6"),
        (F + "@@ -90 +90 @@\n-x\n+y\n", "ambiguous"),
        (F + "@@\n+y\n", "ambiguous"),
        (F + "@@ -90,0 +91 @@\n+y\n", "past its end"),
        (F + "@@ -5 +4,0 @@\n-a\n", "not at line 5"),
        (F + "@@ -1,3 +1,3 @@\n a\n-old\n+b\n c\n", "already applied"),
        (F + "@@ -5,2 +5,3 @@\n d\n x\n+e\n", "already applied"),
        ("--- b/f\n+++ a/f\n@@ -1,3 +1,3 @@\n a\n-new\n+b\n c\n", "reversed"),
        (F + "@@ -1 +1 @@\n-a\n+y\n@@ -1 +1 @@\n-a\n+z\n", "same lines"),
        (F + "@@ -1 +1 @@\n-a\n+y\n@@ -2 +2 @@\n-stale\n+z\n", "Hunk 2"),
        ("--- a/g\n+++ b/g\n@@ -1 +1 @@\n-g\n+h\n", "it has dir/g"),
        ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "not all of its lines"),
        (creation("b/f"), "exists with other content"),
        (creation("b/link/passwd"), "both a link and a folder"),
        (creation("b/dir"), "both a file and a folder"),
    ],
)
def test_does_not_apply(patch, words):
    bad = refusal(patch)
    assert bad.reason == "does_not_apply"
    assert re.search(words, bad.message)


def test_a_patch_from_git_is_neither_repeated_nor_reversed(tmp_path):
    repo = make_repo(tmp_path, FILES)
    for edits in ({"f": FILES["f"] + "e\n"}, {"new": "1\n"}, {"dir/g": None}, {"logo": b"\0new"}):
        assert "already applied" in refusal(make_diff(repo, edits), BASE.with_files(edits)).message
        assert "is reversed" in refusal(make_diff(repo, edits, "-R")).message


@pytest.mark.parametrize("spelling", [bytes, plain])
def test_a_patch_cut_inside_its_changes_is_refused(spelling):
    base = Tree.of({"f": "".join(f"line {n}\n" for n in range(20))})
    new = base.with_files({"f": base.read("f").replace(b"line 8\nline 9\n", b"eight\nnine\nmore\n")})
    patch = spelling(unified(base, new))
    for length in range(1, patch.index(b"+more\n") + len("+more")):
        with pytest.raises(BadPatch):
            apply_patch(patch[:length], base)


def test_the_size_limit_names_the_largest_paths():
    lock = "--- /dev/null\n+++ b/package-lock.json\n@@\n" + "+" * MAX_PATCH_BYTES + "\n"
    bad = refusal(F + "@@\n-a\n+b\n" + lock)
    assert bad.reason == "patch_too_large"
    assert "largest paths are package-lock.json (16.0 MiB), f" in bad.message


def test_the_file_limit():
    assert "5,000 files" in refusal("".join(creation(f"b/{n}") for n in range(MAX_FILES + 1))).message


def test_binary_data_cannot_unpack_past_the_limit_or_its_own_header(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BINARY_BYTES", 2**20)
    head = b"diff --git a/logo b/logo\nGIT binary patch\n"
    literal = encode_literal(bytes(2**21))
    assert refusal(head + literal).reason == "patch_too_large"
    assert "damaged" in refusal(head + literal.replace(b"literal 2097152", b"literal 9")).message
    delta = encode_literal(b"\x04\x80\x80\x80\x80\x01" + b"\x90\x04" * 9).replace(b"literal", b"delta")
    assert refusal(head + delta).reason == "patch_too_large"


def test_repetitive_hunks_run_out_of_effort_instead_of_time(monkeypatch):
    monkeypatch.setattr(limits, "_MAX_STEPS", 500_000)
    base = Tree.of({"f": "a\nb\n" * 10_000})
    patch = F + "@@\n" + " a\n b\n" * 1000 + "-a\n+c\n"
    assert "line comparisons" in refusal(patch, base).message
