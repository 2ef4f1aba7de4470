"""Turns a seed into projects and patches. A pair depends only on the seed and on its own number."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import TypeVar

from benchmarks.differential.common import add_common
from benchmarks.differential.install_traits import BUILD_HOOK, INSTALL_TRAITS
from benchmarks.differential.manifests import BACKENDS, add_manifest
from benchmarks.differential.options import SECTIONS, add_options
from benchmarks.differential.project import LAYOUTS, PARALLEL, PLAIN, RETRYING, UNITTEST, Project
from benchmarks.differential.pytest_traits import PLUGIN_TRAITS, PYTEST_TRAITS, XDIST
from benchmarks.differential.steps import Conflict, Edit, Files, Kind, put
from benchmarks.differential.suite_traits import HANGS, RED_BASE, SUITE_TRAITS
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
RARITIES = (XDIST, HANGS, RED_BASE, *[None] * 17)
"""The first two are slow, and a red base tests only one direction. Each goes to one project in twenty."""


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


def _shape(seed: int, index: int, rarity: Trait | None) -> Project:
    random = Random(f"{seed} project {index}")
    layout = _dealt([*LAYOUTS, "src"], seed, index, "layout")
    backend = _dealt([*BACKENDS, "hatchling"], seed, index, "backend")
    tools = _dealt([PLAIN] * 5 + [PARALLEL, RETRYING, UNITTEST], seed, index, "tools")
    if rarity is XDIST:
        tools = PARALLEL
    if tools in (PARALLEL, RETRYING):
        backend = "flit"  # each backend with each set of plugins would be an environment to install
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


def _traits(p: Project, rarity: Trait | None) -> list[Trait]:
    """Few projects can have a plugin or a build hook, so those that can mostly do."""
    others = [trait for trait in (*SUITE_TRAITS, *PYTEST_TRAITS, *INSTALL_TRAITS) if trait.suits(p)]
    rare = [*PLUGIN_TRAITS, *([BUILD_HOOK] if p.random.random() < 0.7 else [])]
    chosen = [rarity] if rarity else []
    for trait in [trait for trait in rare if trait.suits(p)] + p.random.sample(others, 4):
        if all(map(trait.goes_with, chosen)):
            chosen.append(trait)
    return chosen


def _configuration(p: Project) -> str:
    # Under load even a tiny suite would seem long, and a seed would not repeat.
    seconds = 0 if p.always_long else 600
    return f"[budget]\ntest_seconds = {p.test_seconds}\n\n[test]\nlong_suite_seconds = {seconds}"


def _patches(p: Project, favoured: Mapping[Edit, int], first: int) -> list[Pair]:
    pairs: list[Pair] = []
    used: set[Edit] = set()

    def draw(kind: Kind) -> Edit:
        edits = [edit for edit in p.edits if edit.kind == kind]
        weights = [1 if edit in used else 4 * favoured.get(edit, 1) for edit in edits]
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
            used.update(edits)
    return pairs


@cache
def pairs_of_project(seed: int, index: int) -> list[Pair]:
    rarity = _dealt(RARITIES, seed, index, "rarity")
    p, favoured = _shape(seed, index, rarity), dict[Edit, int]()
    add_common(p)
    for trait in _traits(p, rarity):
        known = len(p.edits)
        p.traits.append(trait.name)
        trait.add(p)
        favoured |= dict.fromkeys(p.edits[known:], 30 if trait is rarity else 5)
    add_manifest(p)
    add_options(p)
    p.has(put(".github/workflows/test.yml", workflow(p)), put("patchwall.toml", _configuration(p)))
    return _patches(p, favoured, index * PATCHES)


def pair(seed: int, number: int) -> Pair:
    return pairs_of_project(seed, number // PATCHES)[number % PATCHES]


def pairs(seed: int, count: int, per_project: int = PATCHES) -> list[Pair]:
    """With fewer patches for each project, a short run meets more projects."""
    return [pair(seed, n // per_project * PATCHES + n % per_project) for n in range(count)]
