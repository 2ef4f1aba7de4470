"""Resets and kept builds, on every backend."""

import secrets

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patchwall_core.tree import EXECUTABLE, LINK, SUBMODULE, Entry, Tree
from patchwall_images.runner.wire import CHUNK_BYTES
from tests.support.sandboxes import NO_FILES, python, sh

TREE = Tree.of({"main.c": "one", "lib/util.c": "two", "lib/deep/note": "three"})
LISTING = "find /work /build /tmp /dev/shm -mindepth 1 -printf '%p %y %m %l\\n' | sort"


def files_of(tree):
    return {f"/work/{path}": tree.read(path) for path in tree}


def stamps(sandbox, shape):
    rows = sh(sandbox, f"find /work /build -type f -printf '%p {shape}\\n'").splitlines()
    return {path: int(stamp.replace(".", "")) for path, stamp in map(str.split, rows)}


@pytest.fixture
def name():
    return secrets.token_hex(8)


def test_every_kind_of_entry_arrives(sandbox):
    files = {
        "a b/é\udcff\n": b"\0\r\n",
        "empty": b"",
        "chunk": bytes(CHUNK_BYTES),
        "big": b"ab" * CHUNK_BYTES + b"c",
    }
    tree = Tree.of(files).with_files({"run": "#!/bin/sh\necho ran"}, EXECUTABLE)
    linked = tree.with_files({"link": "/etc"}, LINK)
    sandbox.reset(Tree({**linked.entries, "module": Entry(SUBMODULE, "0" * 40)}, linked.read_blob))
    assert sandbox.read("/work/**") == files_of(tree)
    assert sh(sandbox, "./run; readlink link; find module -mindepth 1; echo more >> empty") == "ran\n/etc\n"


def test_a_path_outside_the_tree_is_refused(sandbox):
    with pytest.raises(ValueError, match="not a path inside the tree"):
        sandbox.reset(Tree.of({"../tmp/file": ""}))


@pytest.mark.parametrize(
    "change",
    [
        "touch new lib/new /build/new /tmp/new ~/new /dev/shm/new; mkfifo pipe",
        "cp -p main.c /tmp/old; printf eno > main.c; touch -r /tmp/old main.c",
        "rm -r lib; ln -s /tmp lib; rm main.c; mkdir main.c",
        "mv lib old; cp -a old lib; printf owt > lib/util.c",
        "ln -f main.c lib/util.c; chmod +x lib/deep/note",
        "mkdir -p a/b; chmod 0 a/b a main.c lib/deep lib ~ /build /work",
        "python3 -S -c \"import mmap; f = open('main.c', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0] = m[1]\"",
    ],
)
def test_a_reset_undoes(sandbox, change):
    sandbox.reset(TREE)
    before = sh(sandbox, LISTING)
    sh(sandbox, change)
    sandbox.reset(TREE)
    assert sh(sandbox, LISTING) == before
    assert sandbox.read("/**") == files_of(TREE)


def test_a_reset_removes_shared_memory_queues_and_attributes(sandbox):
    sandbox.reset(TREE)
    made = sh(sandbox, "for _ in 1 2; do ipcmk -M 4096; ipcmk -Q; ipcmk -S 1; done").splitlines()
    shapes = ["shmctl({}, 2, status)", "msgctl({}, 2, status)", "semctl({}, 0, 2, status)"] * 2
    calls = [f"c.{shape.format(row.split()[-1])}" for shape, row in zip(shapes, made, strict=True)]
    left = "import ctypes; c, status = ctypes.CDLL(None), ctypes.create_string_buffer(256)\n"
    left += f"print([{', '.join(calls)}].count(0))"
    assert python(sandbox, left) == "6\n"
    sh(sandbox, "test ! -d /dev/mqueue || touch /dev/mqueue/queue")  # gVisor has no such folder
    sandbox.run(["python3", "-Sc", "import os; os.setxattr('lib', 'user.note', b'x')"], seconds=60)
    sandbox.reset(TREE)
    assert python(sandbox, left) == "0\n"
    assert sh(sandbox, "test ! -d /dev/mqueue || find /dev/mqueue -mindepth 1") == ""
    assert "user.note" not in python(sandbox, "import os; print(os.listxattr('lib'))")


@pytest.mark.slow
def test_a_sandbox_that_cannot_be_cleaned_is_replaced(sandbox):
    sandbox.reset(TREE)
    python(sandbox, "import os\nfor _ in range(3000): os.mkdir('deep'); os.chdir('deep')")
    sandbox.reset(TREE)
    assert sh(sandbox, "echo *") == "lib main.c\n"


def test_a_reset_touches_only_what_differs(sandbox):
    sandbox.reset(TREE)
    before = stamps(sandbox, "%C@")
    sandbox.reset(TREE.with_files({"main.c": "new"}))
    after = stamps(sandbox, "%C@")
    assert [path for path in before if before[path] != after[path]] == ["/work/main.c"]


PATHS = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(PATHS, st.sampled_from([None, "", "x", "y"])), max_size=8))
def test_any_series_of_trees_is_laid_out_exactly(sandbox, edits):
    tree = NO_FILES
    for path, content in edits:
        tree = tree.with_files({path: content})
        sandbox.reset(tree)
        assert sandbox.read("/work/**") == files_of(tree)


def test_a_kept_build_returns_in_another_sandbox_with_its_times(open_sandbox, name):
    with open_sandbox() as sandbox:
        sandbox.reset(TREE)
        sh(
            sandbox,
            "cp /bin/true /build/app; mkdir /build/empty; ln -s app /build/link; : > lib/util.o; : > /tmp/x",
        )
        assert not sandbox.has_kept(name)
        sandbox.keep(name)
        kept = stamps(sandbox, "%T@")
        sh(sandbox, "echo spoilt > /build/app; rm lib/util.o")
        sandbox.reset(TREE, start_from=name)
        assert stamps(sandbox, "%T@") == kept
    with open_sandbox(reuse=False) as sandbox:
        assert sandbox.has_kept(name)
        sandbox.reset(TREE.with_files({"main.c": "eno"}), start_from=name)
        now = stamps(sandbox, "%T@")
        assert now.pop("/work/main.c") > max(kept.values())
        assert now == {path: time for path, time in kept.items() if path != "/work/main.c"}
        listed = sh(sandbox, "/build/link; echo /build/* /tmp/*")
        assert listed == "/build/app /build/empty /build/link /tmp/home\n"
        sandbox.reset(TREE)
        assert sandbox.read("/**") == files_of(TREE)
    with open_sandbox(tenant="another") as sandbox:
        assert not sandbox.has_kept(name)


def test_edits_of_one_size_within_a_second_never_meet_stale_products(sandbox, name):
    makefile = "/build/out: value.py\n\t@cp value.py $@\n"
    command = "make -s; cat /build/out; python3 -Sc 'import value'"
    for value in (1, 2, 3, 1):
        sandbox.reset(Tree.of({"Makefile": makefile, "value.py": f"print({value})\n"}), start_from=name)
        assert sh(sandbox, command) == f"print({value})\n{value}\n"
        if value < 3:
            sandbox.keep(name)


def test_the_tree_wins_over_kept_products(sandbox, name):
    sandbox.reset(TREE)
    sh(sandbox, "mkdir lib/cache out; touch lib/cache/util out/app made other; echo built > main.c")
    sandbox.keep(name)
    tree = Tree.of({"main.c": "one", "out": "a file", "made/inner": "a folder"})
    sandbox.reset(tree, start_from=name)
    assert sandbox.read("/work/**") == {**files_of(tree), "/work/other": b""}
    assert "lib" not in sh(sandbox, "ls")


def test_a_sparse_product_past_the_disk_limit_is_not_kept(sandbox, name):
    sandbox.reset(TREE)
    sh(sandbox, "truncate -s 3G /build/sparse")
    sandbox.keep(name)
    assert not sandbox.has_kept(name)
    sandbox.reset(TREE, start_from=name)
    assert sandbox.read("/**") == files_of(TREE)
