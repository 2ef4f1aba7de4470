"""The ranking, the search for a passing set, and merges: all pure."""

import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchwall_core.piles.combining import Search, Untried
from patchwall_core.piles.merging import Union, merged
from patchwall_core.piles.ranking import rank
from patchwall_core.trace.piles import Answers, Member, PileWork, Probe, SharedPlan, SharedTest, Trial
from patchwall_core.tree import EXECUTABLE, Tree
from patchwall_worker.shapes import shape_of_patch


def member(name, outcome="verified", reason="fail_to_pass", **fields):
    fields = {"shape": name, "tree": name, "size": 2} | fields
    return Member(id=name, name=name, outcome=outcome, reason=reason, **fields)


def searched(count, bad_sets, clashing=()):
    work = PileWork(kind="combine", members=tuple(member(str(n)) for n in range(count)))

    def holds(ids, sets):
        return any(set(map(str, each)) <= set(ids) for each in sets)

    while True:
        try:
            return Search(work, lambda ids: not holds(ids, clashing)).settled()
        except Untried as untried:
            trial = Trial(members=untried.members, failures=("red",) * holds(untried.members, bad_sets))
            work = work.model_copy(update={"trials": (*work.trials, trial)})


def test_two_pairs_among_32_are_found_in_few_runs_wherever_they_lie():
    pairs, chance = list(combinations(range(32), 2)), random.Random(0)
    for _ in range(200):
        one, other = chance.sample(pairs, 2)
        if not {*one} & {*other}:
            work = searched(32, [one, other])
            assert {(int(*each.others), int(each.id)) for each in work.left_out} == {one, other}
            assert len(work.trials) <= 25
    assert len(searched(32, []).trials) == 1


_SETS = st.lists(st.sets(st.integers(0, 9), min_size=1, max_size=3), max_size=4)


@given(_SETS, _SETS.map(lambda sets: [each for each in sets if len(each) == 2]))
def test_the_accepted_set_was_tested_and_each_omission_is_needed(bad_sets, clashing):
    work = searched(10, bad_sets, clashing)
    assert not work.accepted or Trial(members=work.accepted) in work.trials
    assert sorted([*work.accepted, *(each.id for each in work.left_out)]) == list("0123456789")
    for each in work.left_out:
        blamed = set(map(int, (each.id, *each.others)))
        assert blamed in (clashing if each.reason == "conflict" else bad_sets)


def test_a_patch_gets_its_turn_once_the_one_in_its_way_is_left_out():
    assert searched(3, [{0, 1}], clashing=[{1, 2}]).accepted == ("0", "2")


def ranked(members, results, tests=(), cells=None):
    """`results` gives each rival's for two inputs, for which the base gives "old"."""
    probes = tuple(Probe(key=key, kind="call", input=f"f({key})", base="old", usual="old") for key in "12")
    answers = (
        Answers(
            rival=name,
            tests=(cells or {}).get(name, ()),
            results={at: r for at, r in enumerate(own) if r != "old"},
        )
        for name, own in results.items()
    )
    plan = SharedPlan(tests=tuple(SharedTest(id="t", author=author) for author in tests), probes=probes)
    return rank("task", PileWork(kind="compare", members=tuple(members), plan=plan, answers=tuple(answers)))


def test_copies_of_a_wrong_patch_and_their_tests_have_one_voice():
    copies = [f"copy{n}" for n in range(20)]
    results = dict.fromkeys(copies, ("new", "spoilt")) | {"right": ("new", "old")}
    cells = dict.fromkeys(copies, ("passed",) * 20 + ("failed",)) | {"right": ("failed",) * 20 + ("passed",)}
    found = ranked([*map(member, copies), member("right", size=9)], results, [*copies, "right"], cells)
    assert [(place.id, place.duplicate_of) for place in found.ranked[:3]] == [
        ("right", None),
        ("copy0", None),
        ("copy1", "copy0"),
    ]
    assert (found.apart.input, found.apart.results) == ("f(2)", {"right": "old", "copy0": "spoilt"})
    assert "`f(2)` it gives `spoilt`, and the first gives `old`" in found.ranked[1].why


def test_the_verdict_comes_first_and_a_patch_that_does_nothing_is_not_the_safest():
    members = [
        member("rejected", "rejected", "regression", size=1),
        member("unmet", "unproven", "claim_unmet", size=1),
        member("idle", "unproven", "no_evidence", size=1),
        member("also idle", "unproven", "no_evidence"),
        member("active", "unproven", "no_evidence", size=9),
        member("verified", size=99),
    ]
    results = dict.fromkeys(("unmet", "idle", "also idle"), ("old", "old"))
    found = ranked(members, results | {"active": ("new", "old"), "verified": ("new", "odd")})
    assert [place.id for place in found.ranked] == [
        "verified",
        "active",
        "idle",
        "also idle",
        "unmet",
        "rejected",
    ]
    assert not any(place.duplicate_of for place in found.ranked)


def test_half_a_comparison_ranks_by_verdicts_alone():
    found = ranked([member("a"), member("b", size=3)], {"a": ("new", "spoilt")})
    assert (found.complete, found.inputs, found.ranked[0].id) == (False, 0, "a")


LINES = "".join(f"line {n}\r\n" for n in range(9))
BASE = Tree.of({"a.txt": LINES, "b.bin": b"\0one"})


def test_edits_apart_merge_with_their_modes_and_line_ends():
    ours = BASE.with_files({"a.txt": LINES.replace("1", "one"), "new": "x"})
    theirs = BASE.with_files({"a.txt": LINES.replace("7", "seven")}, EXECUTABLE).with_files(
        {"new": "x", "b.bin": None}
    )
    both = merged(BASE, ours, theirs)
    assert both.text("a.txt") == LINES.replace("1", "one").replace("7", "seven")
    assert (both.entries["a.txt"].mode, sorted(both)) == (EXECUTABLE, ["a.txt", "new"])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"a.txt": LINES.replace("1", "x")}, {"a.txt": LINES.replace("1", "y")}),
        ({"a.txt": None}, {"a.txt": LINES + "more"}),
        ({"b.bin": b"\0two"}, {"b.bin": b"\0three"}),
        ({"new": "x"}, {"new": "y"}),
        ({"new": "x"}, {"new/inner": "y"}),
        ({"new/inner": "y"}, {"new": "x"}),
    ],
)
def test_conflicts(ours, theirs):
    assert merged(BASE, BASE.with_files(ours), BASE.with_files(theirs)) is None


def test_hundreds_of_patches_merge():
    names = list(map(str, range(500)))
    tree = Union(BASE, ((name, BASE.with_files({name: name})) for name in names)).tree(names)
    assert (tree.text("0"), tree.text("499"), tree.text("a.txt")) == ("0", "499", LINES)


@pytest.mark.parametrize(
    ("path", "one", "other", "same"),
    [
        ("a.py", "x = f('a')\n", '# Why.\nx = (f( "a" ))\n', True),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n", False),
        ("a.py", '""">>> 1"""\n', '""">>> 2"""\n', False),
        ("a.py", "def (:\n", "def  (:\n", False),
        ("a.ts", "f(1);\n", "// Why.\nf( 1 );\n", True),
        ("a.ts", "f(1);\n", "// @ts-ignore\nf(1);\n", False),
        ("a.ts", "f(`a ${b}`);\n", "f(`a  ${b}`);\n", False),
        ("a.go", "package a\n// Output: 1\n", "package a\n// Output: 2\n", False),
        ("a.rs", 'const A: &str = "a";\n', 'const A: &str = "b";\n', False),
        ("a.yml", "a: 1\n", "a:  1\n", False),
    ],
)
def test_shapes(path, one, other, same):
    first, second = (shape_of_patch(BASE, BASE.with_files({path: text})) for text in (one, other))
    assert (first == second) == same


def test_adding_a_function_is_not_idle_beside_a_rival_that_also_spoils_an_old_one():
    probes = (
        Probe(key="1", kind="call", input="double(1)", usual="2"),
        Probe(key="2", kind="call", input="add(-1, 0)", base="-1", usual="-1"),
    )
    answers = (Answers(rival="spoils", results={1: "1"}), Answers(rival="adds"))
    members = (member("spoils"), member("adds", size=9))
    work = PileWork(kind="compare", members=members, plan=SharedPlan(probes=probes), answers=answers)
    assert rank("task", work).ranked[0].id == "adds"
