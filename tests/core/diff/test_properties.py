"""Generated trees and edits, against real git and against misspellings. FUZZ_SCALE=50 runs longer."""

import os
import random
from contextlib import closing, suppress

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from patchwall_core.diff import apply_patch, check_path, compare, unified
from patchwall_core.errors import BadPatch
from patchwall_core.objects import ObjectStore
from patchwall_core.tree import EXECUTABLE, FILE, LINK, Tree
from tests.support.repos import git
from tests.support.spellings import IN_HUNKS, IN_NAMES, IN_TRANSIT, SPELLINGS, plain

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
PATHS = ["f", "a/f", "b/g.py", "src/x y.py", "src/é.txt", 'q"uote', "src/deep/tab\there", "src", "new/f"]
WORDS = ["x", "y", "", "    z", "\tt", "-- sql", "++ i", "- item", "-", "@@ -1 +1 @@", "```", "é", "diff -u"]
RAW = [b"a\r\n", b"\xe9\n", b"\r", b"no end", b"\0\1", b"\xef\xbb\xbf", b"\x0c\n"]

text_lines = st.one_of(st.sampled_from(WORDS), st.integers(0, 99).map(str)).map(lambda w: w.encode() + b"\n")
any_lines = st.one_of(text_lines, text_lines, st.sampled_from(RAW))


@st.composite
def changes(draw, lines=text_lines, modes=(FILE,), least=1):
    """A tree, and the tree after some edits, renames, additions and deletions."""
    contents = st.lists(lines, min_size=least, max_size=25)
    paths, mode = st.sampled_from(PATHS), st.sampled_from(modes)

    def put(tree, path, content):
        chosen = draw(mode)
        return tree.with_files({path: "target" if chosen == LINK else b"".join(content)}, chosen)

    old = Tree.of({})
    for path, content in draw(st.dictionaries(paths, contents, min_size=1, max_size=3)).items():
        old = put(old, path, content)
    new = old
    for path in old:
        content = old.read(path).splitlines(keepends=True)
        for _ in range(draw(st.integers(0, 3))):
            at = draw(st.integers(0, len(content)))
            content[at : at + draw(st.integers(0, 2))] = draw(st.lists(lines, max_size=3))
        fate = draw(st.sampled_from(["edit", "edit", "edit", "move", "copy", "delete"]))
        if fate in ("move", "delete"):
            new = new.with_files({path: None})
        if fate != "delete" and len(content) >= least:
            new = put(new, path if fate == "edit" else draw(paths), content)
    return old, new


everything = changes(any_lines, (FILE, FILE, FILE, EXECUTABLE, LINK), least=0)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with closing(ObjectStore(tmp_path_factory.mktemp("objects"))) as opened:
        yield opened


OPTIONS = ["-U3", "-U0", "-U1 -M", "-C -C", "--no-renames", "--no-prefix", "--patience -W", "--stat -p"]


@settings(max_examples=120 * SCALE)
@given(everything, st.sampled_from(OPTIONS))
def test_what_git_writes_gives_gits_tree(store, trees, options):
    old, new = trees
    if patch := git(
        store.path, "diff", "--binary", *options.split(), store.write(old), store.write(new, like=old)
    ):
        note(f"{options}: {patch!r}")
        assert apply_patch(patch, old).tree.id == new.id == store.write(new, like=old)


@settings(max_examples=60 * SCALE)
@given(everything, st.sampled_from([0, 3]))
def test_git_applies_what_we_write(store, trees, context):
    old, new = trees
    if patch := unified(old, new, context):
        assert apply_patch(patch, old).tree.id == new.id, patch
        git(store.path, "read-tree", store.write(old))
        git(store.path, "apply", "--cached", *["--unidiff-zero"] * (not context), stdin=patch)
        assert git(store.path, "write-tree").decode().strip() == new.id, patch


@settings(max_examples=300 * SCALE)
@given(
    changes(),
    st.booleans(),
    *(st.none() | st.sampled_from(sorted(kind)) for kind in (IN_NAMES, IN_HUNKS, IN_TRANSIT)),
)
def test_a_misspelt_diff_gives_the_same_tree_or_a_refusal(trees, headers, names, hunks, transit):
    old, new = trees
    patch = unified(old, new)
    # Only git's headers, or a file that stays, can show where the prefix of a new file's name ends.
    if (
        not headers
        and b"\nrename from" not in patch
        and (not names or set(old.changed(new)) & set(old) & set(new))
    ):
        patch = plain(patch)
    for name in filter(None, (names, hunks, transit)):
        patch = SPELLINGS[name](patch)
    with suppress(BadPatch):
        tree = apply_patch(patch, old).tree
        assert {path: tree.read(path) for path in tree} == {path: new.read(path) for path in new}, patch


@given(everything)
def test_numbered_lines_are_the_files_lines_and_hunks_revert(trees):
    old, new = trees
    for diff in compare(old, new, context=1):
        before = old.read(diff.old_path or diff.path) if diff.old_mode else b""
        content = new.read(diff.path) if diff.new_mode else b""
        for numbered, whole in ((diff.added, content), (diff.removed, before)):
            lines = whole.decode(errors="replace").split("\n")
            assert all(lines[number - 1].removesuffix("\r") == text for number, text in numbered.items())
        for hunk in reversed(diff.hunks):
            content = hunk.revert(content)
        assert diff.binary or content == before


SPLINTERS = [
    *(b"\n", b"\r", b"\0", b'"', b"\\", b"../", b".git/", b"/", b" ", b"\t", b"\xff\xfe", b"\x1b[m"),
    *(b"@@ -0,0 +0,0 @@\n", b"@@\n", b"--- ", b"+++ ", b"diff --git ", b"/dev/null", b"```diff\n", b"-- \n"),
    *(b"\\ No newline at end of file\n", b"rename from f\n", b"copy to ", b"new mode 120000\n", b"delta 5\n"),
    *(b"new file mode 160000\n", b"deleted file mode 100644\n", b"GIT binary patch\n", b"*** End of File\n"),
    *(b"Content-Transfer-Encoding: base64\n", b"=?x?b?=?=", b"*** Move to: ", b"*** Add File: ", b"9" * 30),
]


def mutated(patch, generator):
    for _ in range(generator.randint(1, 4)):
        at, other = generator.randint(0, len(patch)), generator.randint(0, len(patch))
        if generator.random() < 0.5:
            at = patch.rfind(b"\n", 0, at) + 1
        piece = generator.choice([b"", patch[other : other + 40], generator.randbytes(1), *SPLINTERS])
        patch = patch[:at] + piece + patch[at + generator.choice([0, 0, 1, 8, 60]) :]
    return patch


def test_the_parser_answers_any_bytes_with_a_sound_tree_or_a_refusal():
    old = Tree.of({"f": "a\nb\n\nc\n", "d/é g": "1\n2\n3\n4", "logo": b"\0a", "w": "a\r\n".encode("utf-16")})
    new = old.with_files({"f": "a\nB\n\nc\n", "d/é g": None, "h": "1\n2\n3\n5", "logo": b"\0b", "n": "n\n"})
    patch = unified(old, new)
    seeds = [
        patch,
        b"From 0 Mon Sep 17 00:00:00 2001\nSubject: =?utf-8?q?x?=\n\nWhy\n---\n" + patch + b"-- \n2\n",
        b"*** Begin Patch\n*** Update File: f\n@@ a\n-b\n+B\n*** Add File: n\n+n\n*** End Patch\n",
        b"--- w\n+++ w\n@@ -1 +1 @@\n-a\n+b\n--- old/f\t1970-01-01 00:00:00\n+++ new/k\n@@\n+k\n",
        *(spelling(patch) for spelling in SPELLINGS.values()),
    ]
    generator, applied = random.Random(1), 0
    for turn in range(4000 * SCALE):
        damaged = mutated(generator.choice(seeds[: 4 if turn % 2 else None]), generator)
        try:
            result = apply_patch(damaged, old, ["d"])
        except BadPatch:
            continue
        applied += 1
        assert result.change.model_dump_json()
        for path in result.tree:
            check_path(path)
        assert apply_patch(unified(old, result.tree), old).tree.id == result.tree.id, damaged
    assert applied > 100
