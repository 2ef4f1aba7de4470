import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchwall_core.tree import Tree
from patchwall_worker.model.messages import clipped, code_blocks, fenced, prompt_bound, size
from patchwall_worker.model.prompts import Part, compose
from patchwall_worker.repair.edits import UnusableReply, apply_edits

OLD = "a = 1\nb = 2\n"


def replacement(search, new):
    return f"```python\n<<<<<<< SEARCH\n{search}\n=======\n{new}\n>>>>>>> REPLACE\n```"


def edit(reply, old=OLD, whole=("src/m.py",)):
    tree = Tree.of({"src/m.py": old, "other.py": "x = 1\n"})
    return apply_edits(
        reply, tree, shown=["src/m.py"], whole=whole, may_edit=lambda path: "tests" not in path
    )


@pytest.mark.parametrize(
    "heading",
    ["src/m.py", "**`src/m.py`**:", "### File: ./src/m.py", "m.py", "Here is src/m.py now:", "Sure!"],
)
def test_a_whole_file_under_any_usual_heading(heading):
    edited = edit(f"{heading}\n```python\na = 3\n```\nUse it so:\n```python\nprint(a)\n```")
    assert {path: edited.tree.text(path) for path in edited.tree} == {
        "src/m.py": "a = 3\n",
        "other.py": "x = 1\n",
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a = 1\r\nb = 2\r\n", b"a = 1\r\nb = 3\r\n"),
        (b"\xef\xbb\xbfb = 2", b"\xef\xbb\xbfb = 3"),
        (b"# caf\xe9\nbb = 2\nb = 2\n", b"# caf\xe9\nbb = 2\nb = 3\n"),
    ],
)
def test_a_replacement_leaves_every_other_byte(old, new):
    assert edit("src/m.py\n" + replacement("b = 2", "b = 3"), old).tree.read("src/m.py") == new


@pytest.mark.parametrize(
    ("reply", "old", "why"),
    [
        ("PASS", OLD, "no code block"),
        (replacement("c = 3", "c = 4"), OLD, "is not in"),
        (replacement("a = 1", "a = 4"), "a = 1\na = 1\n", "more than once"),
        ("```\n<<<<<<< SEARCH\na = 1\n```", OLD, "lacks its"),
        ("```diff\n-a = 1\n+a = 2\n```", OLD, "was a diff"),
        ("other.py\n```\nx = 2\n```", OLD, "not shown whole"),
    ],
)
def test_an_edit_is_never_guessed(reply, old, why):
    with pytest.raises(UnusableReply, match=why):
        edit(reply, old)


@pytest.mark.parametrize("path", ["tests/test_m.py", "../outside.py", "/etc/x.conf", ".git/hooks/x.sh"])
def test_paths_that_are_not_allowed_are_refused(path):
    edited = edit(f"{path}\n```\nx\n```")
    assert edited.refused_paths == (path,)
    assert sorted(edited.tree) == ["other.py", "src/m.py"]


TEXT = st.text("`\na \u00e9\ufdfa<|>~", max_size=200)


@given(TEXT)
def test_no_text_closes_its_own_fence(text):
    (block,) = code_blocks(fenced(text))
    assert (block.code, block.closed) == (text.rstrip() + "\n", True)


@given(TEXT, st.integers(0, 3000))
def test_clipped_text_fits(text, room):
    assert size(clipped(text, room)) <= room
    assert text.startswith(clipped(text, room))


@given(st.lists(st.tuples(TEXT, st.integers(1, 40), st.booleans()), max_size=4), st.integers(2000, 6000))
def test_a_prompt_fits_its_room_and_keeps_every_part_that_is_not_optional(texts, room):
    parts = [
        Part(f"Title {n}", f"x{text}\n" * times, "", optional)
        for n, (text, times, optional) in enumerate(texts)
    ]
    messages = compose("system", parts, "request", room)
    assert prompt_bound(messages) <= room + 32
    assert all(part.title in messages[1].content for part in parts if not part.optional)
    assert messages[1].content.endswith("request")
