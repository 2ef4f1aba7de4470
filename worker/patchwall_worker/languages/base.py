"""What a language has to provide. Trees and paths here are relative to the project's root."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from patchwall_core.config import Config
from patchwall_core.globs import matches
from patchwall_core.judging.observations import Edit
from patchwall_core.maps import SHARED, TestMap
from patchwall_core.results import TestId, TestRun
from patchwall_core.results import TestSource as TestSource
from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.driver import drive
from patchwall_worker.languages.calling import Calling
from patchwall_worker.runners.protocol import Runner
from patchwall_worker.runners.requests import BuildRequest, Shell, TestRequest
from patchwall_worker.sandbox.protocol import Addition, Environment, Outcome

Role = Literal["source", "test", "mixed"]
"""`test` covers tests, their data and the runner's configuration; `mixed` files hold both kinds."""
EXAMPLE = "example"
NEW_PRODUCTS = b"new products\n"


@dataclass(frozen=True)
class Brief:
    """What a model needs to know to write tests that run in this repository."""

    language: str
    """The tag of a Markdown code fence."""
    instructions: str
    """The framework, and how the code under test is imported or included."""
    new_signatures: str
    old_code: Mapping[str, str] = field(default_factory=dict)
    """By path, the base's version of the definitions that the patch changes."""
    sample_tests: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Check:
    """One of the project's own checks, such as its type checker."""

    name: str
    command: str
    """For a shell in the project's root, on a built tree."""
    script: str
    """The part of it that the project wrote, which runs in `folder`."""
    folder: str = ""


@dataclass(frozen=True)
class Additions:
    """The packages that a patch asks for and the base does not."""

    packages: Sequence[str]
    steps: Addition | None = None
    obstacle: str = ""
    """With no steps, a sentence that says why they cannot be had without trusting the patch."""


class Drafting(ABC):
    """Turns a model's reply into tests of one repository. It parses the reply and never runs it."""

    @abstractmethod
    def brief(self, patched: Tree) -> Brief: ...

    @abstractmethod
    def split(self, code: str, patched: Tree, tag: str) -> list[Draft]:
        """One draft for each test in `code`, with `tag` in its path.

        Those that do not parse, assert nothing or redefine the code under test are marked as dropped.
        """

    @abstractmethod
    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        """Add the drafts' files, and register them if the build needs that."""

    @abstractmethod
    def test_id(self, draft: Draft) -> str:
        """The draft's id in a run. Its parametrised cases have ids that start with it."""


TREE = "\0tree"
"""Stands for the project's folder in a command. No claim can hold it."""


@dataclass(frozen=True)
class Step:
    """One statement of a claim's code."""

    code: str
    kind: Literal["call", "value", "print", "assignment", "assertion", "definition", "command", "other"]
    """A `value` is an expression with no call, which may as well be output. An assignment that is given
    the kind `call` has the assigned value as its result."""
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    """The names that it reads and does not itself define."""
    comment: str = ""
    pries: str = ""
    """A name through which it could tell the trees apart by other means than the code's behaviour."""
    argv: tuple[str, ...] = ()
    """Of a `command`, which runs one of the project's programs without a shell."""
    stdin: str = ""


@dataclass(frozen=True)
class Session:
    """Steps that run in order, in one process. An error does not stop those after it."""

    steps: Sequence[Step]
    imports: Mapping[str, Any] = field(default_factory=dict)
    """What `Examples.imports` found. Both trees get the same."""
    secret: str = ""
    """It starts each line of the report. The rest is an event, as one object in a JSON array. A step's has
    the key `step` and those of a `StepResult`, or for a command `text` and `exit_status`."""
    measured: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """With any of these, or with a command, the steps run in a folder that holds nothing else."""

    @property
    def folder(self) -> dict[str, str] | None:
        """For the sandbox: that folder's files, with a character for each byte."""
        is_needed = self.files or any(step.argv for step in self.steps)
        return {name: data.decode("latin-1") for name, data in self.files.items()} if is_needed else None

    def commands(self, root: str) -> list[tuple[list[str], str]]:
        """For the sandbox: each step's arguments and input, where the project lies in that folder."""
        return [([word.replace(TREE, root) for word in step.argv], step.stdin) for step in self.steps]

    @property
    def unbound(self) -> set[str]:
        bound, found = set[str](), set[str]()
        for step in self.steps:
            found |= step.uses - bound
            bound |= step.binds
        return found


class Examples(ABC):
    """Parses a claim's code outside the sandbox, and runs it inside."""

    tags: ClassVar[frozenset[str]]
    """Those of the code fences that may hold this language."""
    prompt: ClassVar[re.Pattern[str]]
    continuation: ClassVar[re.Pattern[str]]
    comment: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    interpreter: ClassVar[re.Pattern[str]] = re.compile("(?!)")
    evaluates: ClassVar[tuple[str, ...]] = ()
    """The interpreter's options that take code."""

    def program(self, words: Sequence[str]) -> tuple[str, ...] | None:
        """How the sandbox starts this command. None unless it is one of the project's own programs."""
        return None

    @abstractmethod
    def parse(self, code: str) -> list[Step] | None:
        """None if it is not whole statements of this language."""

    @abstractmethod
    def imports(self, steps: Sequence[Step], claim: str, patched: Tree) -> Mapping[str, Any]:
        """Where to find the names that the claim does not import."""

    @abstractmethod
    def run(self, shell: Shell, tree: Tree, session: Session) -> Outcome:
        """On a built tree."""

    @abstractmethod
    def coverage(self, tree: Tree, session: Session, events: Sequence[Any], step: int) -> TestRun:
        """What had run by the end of a step, as the coverage of one test whose id is `EXAMPLE`."""


class Toolchain(ABC):
    """Made for one base commit: everything that it detects comes from there, never from a patch."""

    name: ClassVar[str]
    watches_build: ClassVar[bool] = False
    """Its build sees which files it reads, and so drops whatever came from a file that has since changed.

    It tells changes by comparing with the base, and its report ends in NEW_PRODUCTS if it renewed any."""
    compiles_dependencies: ClassVar[bool] = False
    """Its first build is mostly set-up, and it tells by itself which products of another tree still hold."""
    lasting_products: ClassVar[tuple[str, ...]] = ()
    """Files and folders of a build that a new base takes from the last one, and checks before any use."""
    shares_one_process: ClassVar[bool] = False
    """All its files of tests do, unless a request asks for them `apart`."""
    maps_in_passing: ClassVar[bool] = False
    """Recording a map changes nothing in how its tests run, so the baseline can do that."""
    embeds_files: ClassVar[bool] = False
    """Its compiler may put any file into a program, and is not seen to read it."""
    sees_products: ClassVar[bool] = False
    """Its tests may load the source itself, and its map shows which of them use a product of the build."""
    manifests: ClassVar[tuple[str, ...]] = ()

    def __init__(self, base: Tree, config: Config, version: str | None = None) -> None:
        self.base, self.config, self.version = base, config, version

    @classmethod
    @abstractmethod
    def detect(cls, tree: Tree) -> bool: ...

    @classmethod
    def marks_project(cls, tree: Tree, path: str) -> bool:
        """Whether this file of the tree makes its folder a project's root."""
        return posixpath.basename(path) in cls.manifests

    @classmethod
    def settled(cls, tree: Tree, config: Config) -> Config:
        """With the settings that this project cannot run without."""
        return config

    def includes(self, folder: str) -> bool:
        """Whether its test run covers the project in this folder, as a workspace's does its members."""
        return type(self).detect(self.base.subtree(folder))

    def leaving_out(self, folders: Sequence[str]) -> Sequence[str]:
        """Arguments that keep its runner out of these folders, whose projects are tested apart."""
        return ()

    def local_dependencies(self) -> Sequence[str]:
        """The folders of packages that it finds in the repository by name. Its runner measures them too."""
        return ()

    def copied_at_setup(self, path: str) -> str | None:
        """The folder of a dependency, if the tests get this file of it as the set-up saw it."""
        return None

    @abstractmethod
    def environment(self, tree: Tree) -> Environment:
        """The detected environment. The caller adds the manifests' hash and the user's overrides."""

    @abstractmethod
    def dependencies(self, tree: Tree) -> dict[str, str]:
        """For each manifest, a text that changes when its dependencies do, and not with the version."""

    @abstractmethod
    def detected_role(self, path: str) -> Role: ...

    @abstractmethod
    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        """Compile the source and its tests. An earlier build's products may be in place."""

    def runners(self, tree: Tree, root: str) -> Iterable[Runner]:
        """One for each suite of the tree, which lies at the absolute path `root`."""
        raise NotImplementedError(f"{type(self).__name__} defines neither `runners` nor `test`")

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        """Run tests on a built tree."""
        return drive(self.runners(tree, shell.cwd), shell, request)

    def role(self, path: str) -> Role:
        if matches(path, self.config.test.source_files):
            return "source"
        return "test" if matches(path, self.config.test.files) else self.detected_role(path)

    def outdated_lock(self, tree: Tree) -> str | None:
        """A lock file that this tree should have changed with its dependencies, or its install would fail."""
        return None

    def additions(self, tree: Tree) -> Additions | None:
        """None if the tree's dependencies make no difference to the set-up, or cannot be added to it."""
        return None

    def steers_tests(self, path: str) -> bool:
        """Whether `test.command` runs this file as a script, or its runner reads it."""
        return False

    def mix(self, source: Tree, tests: Tree) -> Tree:
        """The source of one tree, with the tests and runner configuration of the other."""
        roles = {path: self.role(path) for path in source.changed(tests)}
        mixed = {p: self.mix_file(p, source, tests) for p, role in roles.items() if role == "mixed"}
        return source.taking(tests, [p for p, role in roles.items() if role == "test"]).with_files(mixed)

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        """One `mixed` file, or None for no file. Where the tests' part is equal, the source's own bytes."""
        return source.read(path) if path in source else None

    def with_canary(self, tree: Tree, canary: str) -> Tree:
        """Add the must-fail test, where it has to be in the tree before the build."""
        return tree

    def process_mates(self, files: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        """These files of tests, and all that share a process with them in a whole run; None for any."""
        return None

    def affected_files(self, changed: Sequence[str], tree: Tree) -> tuple[str, ...] | None:
        """The test files of `tree` whose results these changed test files can alter; None for any."""
        return None

    def untouched_tests(self, changed: Sequence[str], tree: Tree, ids: Iterable[str]) -> tuple[str, ...]:
        """Those of the base's tests, in these changed test files, that the changes cannot reach."""
        return ()

    def takes_version_from_tags(self) -> bool:
        """Whether its build gives the project the version that git describes."""
        return False

    def maps_tests(self) -> bool:
        """Whether its runner takes `mapped` and `without`."""
        return False

    def affected_tests(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        """The bits of the map that this file's change can affect as code. None if it was not seen as code."""
        return None

    def affected_by_build_file(
        self, path: str, old: Tree, new: Tree, seen: TestMap, opened: Collection[str]
    ) -> int:
        """The same for an edited build file. `opened` are the files that any process of the run opened."""
        return SHARED

    def affected_parts(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        """For an edited file of tests that is cut, the parts that need a run. None if it must run whole."""
        return None

    def likely_affected(self, path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
        """For a change that runs on import, a guess at what `affected_by_imports` will say.

        None if that would not tell.
        """
        return None

    def likely_affected_unopened(self, seen: TestMap) -> int | None:
        """The same for a file that no test opens. It may still reach them through the build."""
        return None

    def affected_by_imports(self, old: TestMap, new: TestMap) -> int:
        """The bits of those who use something that differs between the maps' `imported`."""
        return SHARED

    def edited_code(self, path: str, old: Tree, new: Tree) -> set[str] | None:
        """A map's keys for the functions that change in a file of tests. None if more than those does."""
        return None

    def loads_alike(self, path: str, old: Tree, new: Tree) -> bool:
        """Whether it is a file of tests that does just what it did, until one of its tests runs."""
        return False

    def uncollected(self, tree: Tree, run: TestRun) -> list[str]:
        """Files that hold tests, of which this whole run reported none."""
        return []

    def identify(self, test_id: str) -> TestId:
        """Split an id of this runner. By default no part of it is a parameter."""
        file, separator, name = test_id.partition("::")
        return TestId(text=test_id, file=file if separator else "", name=name or test_id)

    def test_source(self, tree: Tree, test_id: str) -> TestSource | None:
        return None

    def lacks_dependency(self, message: str) -> bool:
        """Whether a build or test failed for want of a package."""
        return False

    def checks(self, tree: Tree) -> Sequence[Check]:
        """Those that need no entry in [checks]."""
        return ()

    def examples(self) -> Examples | None:
        """Runs the code in a claim."""
        return None

    def calling(self, patched: Tree, edits: Sequence[Edit]) -> Calling | None:
        """Calls the edited functions outside the test runner."""
        return None

    def drafting(self) -> Drafting | None:
        return None
