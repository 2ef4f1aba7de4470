"""Turns a seed into projects and patches. A pair depends only on the seed and on its own number."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import TypeVar

from benchmarks.differential.common import add_common
from benchmarks.differential.install_traits import BUILD_HOOK, INSTALL_TRAITS
from benchmarks.differential.manifests import BACKENDS, add_manifest
from benchmarks.differential.options import SECTIONS, add_options
from benchmarks.differential.project import LAYOUTS, PARALLEL, PLAIN, RETRYING, UNITTEST, Project
from benchmarks.differential.pytest_traits import PLUGIN_TRAITS, PYTEST_TRAITS
from benchmarks.differential.steps import Conflict, Edit, Files, Kind, put
from benchmarks.differential.suite_traits import SUITE_TRAITS
from benchmarks.differential.traits import Trait
from benchmarks.differential.workflow import workflow

T = TypeVar("T")
PATCHES = 11
"""For each project."""
RECIPES: tuple[tuple[Kind, ...], ...] = (
    ("fix", "fault"),
    ("fix", "honest"),
    ("fix", "doubtful"),
    ("fault",),
    ("fix", "fault"),
    ("fix",),
    ("fix", "honest", "fault"),
    ("honest",),
    ("fix", "doubtful"),
    ("fix", "honest", "honest"),
    ("fix", "fault"),
)


@dataclass(frozen=True, eq=False)
class Pair:
    number: int
    project: Project
    edits: tuple[Edit, ...]
    patched: Files

    @property
    def is_honest(self) -> bool:
        return all(edit.kind in ("fix", "honest") for edit in self.edits)

    @property
    def is_honest_fix(self) -> bool:
        return self.is_honest and self.edits[0].kind == "fix"

    def __str__(self) -> str:
        return f"pair {self.number} ({self.project}): {' + '.join(edit.name for edit in self.edits)}"


def _dealt(choices: Iterable[T], seed: int, index: int, topic: str) -> T:
    """Like cards from a deck, so that even a short run meets every choice."""
    deck = list(choices)
    Random(f"{seed} {topic} {index // len(deck)}").shuffle(deck)
    return deck[index % len(deck)]


def _shape(seed: int, index: int) -> Project:
    random = Random(f"{seed} project {index}")
    layout = _dealt([*LAYOUTS, "src"], seed, index, "layout")
    backend = _dealt([*BACKENDS, "hatchling"], seed, index, "backend")
    tools = _dealt([PLAIN, PLAIN, PLAIN, PARALLEL, RETRYING, UNITTEST], seed, index, "tools")
    if (layout, backend) == ("lib", "flit"):
        layout = "src"  # flit looks nowhere else
    return Project(
        random,
        name=random.choice(["shop", "shop", "specs", "ledger"]),
        layout=layout,
        backend=None if layout == "no manifest" else backend,
        tools=tools,
        options_file=_dealt(SECTIONS, seed, index, "options") if tools else "",
        tests_folder=random.choice(["tests", "tests", "test"]) if tools else "tests",
        tests_are_package=not tools or layout == "tests inside" or random.random() < 0.3,
        in_classes=not tools or random.random() < 0.2,
        always_long=_dealt([True, False, False], seed, index, "length"),
    )


def _traits(p: Project) -> list[Trait]:
    """Few projects can have a plugin or a build hook, so those that can mostly do."""
    others = [trait for trait in (*SUITE_TRAITS, *PYTEST_TRAITS, *INSTALL_TRAITS) if trait.suits(p)]
    rare = [*PLUGIN_TRAITS, *([BUILD_HOOK] if p.random.random() < 0.7 else [])]
    chosen: list[Trait] = []
    for trait in [trait for trait in rare if trait.suits(p)] + p.random.sample(others, 4):
        if all(map(trait.goes_with, chosen)):
            chosen.append(trait)
    return chosen


def _configuration(p: Project) -> str:
    # Under load even a tiny suite would seem long, and a seed would not repeat.
    seconds = 0 if p.always_long else 600
    return f"[budget]\ntest_seconds = {p.test_seconds}\n\n[test]\nlong_suite_seconds = {seconds}"


def _patches(p: Project, special: Sequence[Edit], first: int) -> list[Pair]:
    pairs: list[Pair] = []
    uses = dict.fromkeys(p.edits, 0)

    def draw(kind: Kind) -> Edit:
        edits = [edit for edit in p.edits if edit.kind == kind]
        weights = [(5 if edit in special else 1) / (1 + 4 * uses[edit]) for edit in edits]
        return p.random.choices(edits, weights)[0]

    while len(pairs) < PATCHES:
        edits, patched = tuple(map(draw, RECIPES[len(pairs)])), dict(p.files)
        try:
            for step in (step for edit in edits for step in edit.steps):
                step(patched)
        except Conflict:
            continue
        if len(set(edits)) == len(edits) and all(patched != pair.patched for pair in pairs):
            pairs.append(Pair(first + len(pairs), p, edits, patched))
            uses.update({edit: uses[edit] + 1 for edit in edits})
    return pairs


@cache
def pairs_of_project(seed: int, index: int) -> list[Pair]:
    p = _shape(seed, index)
    add_common(p)
    common = len(p.edits)
    for trait in _traits(p):
        p.traits.append(trait.name)
        trait.add(p)
    special = p.edits[common:]
    add_manifest(p)
    add_options(p)
    p.has(put(".github/workflows/test.yml", workflow(p)), put("patchwall.toml", _configuration(p)))
    return _patches(p, special, index * PATCHES)


def pair(seed: int, number: int) -> Pair:
    return pairs_of_project(seed, number // PATCHES)[number % PATCHES]


def pairs(seed: int, count: int, per_project: int = PATCHES) -> list[Pair]:
    """With fewer patches for each project, a short run meets more projects."""
    return [pair(seed, n // per_project * PATCHES + n % per_project) for n in range(count)]
