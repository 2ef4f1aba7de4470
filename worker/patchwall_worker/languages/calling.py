"""Finds the edited functions and their callers, and writes the calls that are made on both trees."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, ClassVar, Literal, NamedTuple

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.inputs import Parameter, Values, inputs
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome

MOST_FUNCTIONS = 20
_MOST_OBJECTS, _MOST_REMOVES, _ENOUGH_CALLS = 3, 3, 30
Names = tuple[str, ...]
"""A function's name, after that of its class if it has one."""
Records = Mapping[tuple[str, Names], Sequence[Values]]


@dataclass(frozen=True)
class Function:
    lines: range
    parameters: Sequence[Parameter]
    constants: Sequence[Any]
    words: frozenset[str]
    """The names that it uses."""
    kind: Literal["function", "method", "other"] = "function"
    """A `method` needs an object. One of the kind `other`, such as a property, is never called directly."""


class Call(NamedTuple):
    owner: str
    """The expression that gives the object or the class. Empty for a function."""
    name: str
    arguments: str

    def __str__(self) -> str:
        return f"{self.owner}{'.' * bool(self.owner)}{self.name}({self.arguments})"


@dataclass(frozen=True)
class Callee:
    path: str
    names: Names
    function: Function
    """As the patch has it."""
    is_edited: bool
    calls: Mapping[Call, str]
    """Each with its guess at the arguments' types."""


class Witnessed(NamedTuple):
    """A call that a test has made."""

    path: str
    names: Names
    test: str
    turn: int
    """Among the test's calls of this function."""
    arguments: str


class Turn(NamedTuple):
    """One run of all calls."""

    tree: Tree
    is_measured: bool = False
    """Each result comes with the lines of the edited files that the call ran."""
    seeks_chance: bool = False
    """It has other hashes, and a function with few calls gets each of them several times."""
    under_test: bool = False
    """The process has the signs of a test runner that code could look for."""


class Calling(ABC):
    """It parses outside the sandbox, and runs inside."""

    constructor: ClassVar[str]
    new: ClassVar[str] = ""
    """What stands before a class's name to make an object."""

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit]) -> None:
        self.base, self.patched = base, patched
        paths = sorted({edit.path for edit in edits if not edit.adds})
        self.files = {path: (self.functions(base, path), self.functions(patched, path)) for path in paths}
        found = [
            (not is_edited, path, names)
            for path, (old, new) in self.files.items()
            for names, is_edited in _touched(new, [e for e in edits if e.path == path and not e.adds]).items()
            if names in old
        ]
        self.chosen = [
            (path, names, not is_caller) for is_caller, path, names in sorted(found)[:MOST_FUNCTIONS]
        ]

    def watch(self, paths: Iterable[str]) -> None:
        """Also know these files, which other patches edit."""
        for path in sorted({*paths} - self.files.keys()):
            self.files[path] = self.functions(self.base, path), self.functions(self.patched, path)

    def widen(self, rivals: Sequence[tuple[Tree, Sequence[Edit]]]) -> None:
        """Choose what any of these patches touches, with the constants of all. So is what several add."""
        counts, edited = Counter[tuple[str, Names]](), set[tuple[str, Names]]()
        constants = defaultdict[tuple[str, Names], dict[str, Any]](dict)
        for tree, edits in rivals:
            for path in sorted({edit.path for edit in edits}):
                theirs = self.functions(tree, path)
                for names, is_edited in _touched(theirs, [e for e in edits if e.path == path]).items():
                    counts[path, names] += 1
                    edited |= {(path, names)} if is_edited else set()
                    constants[path, names] |= {repr(each): each for each in theirs[names].constants}
        self.watch(path for path, _ in counts)
        chosen = []
        for path, names in sorted(counts, key=lambda key: (key not in edited, -counts[key])):
            old, new = self.files[path]
            is_shared = counts[path, names] > 1 and not any(name.startswith("_") for name in names)
            if names in new and (names in old or is_shared):
                function = replace(new[names], constants=list(constants[path, names].values()))
                self.files[path] = {names: function, **old}, {**new, names: function}
                chosen.append((path, names, (path, names) in edited))
        self.chosen = chosen[:MOST_FUNCTIONS]

    @abstractmethod
    def functions(self, tree: Tree, path: str) -> Mapping[Names, Function]:
        """Those at the top of the file, and the methods of its classes. Empty for another language."""

    @abstractmethod
    def records(self, shell: Shell | None) -> Records:
        """The arguments that tests give. `shell` is where the tests have just run, with `recorded_names`."""

    @abstractmethod
    def arguments(self, parameters: Sequence[Parameter], values: Values) -> str | None:
        """As they stand between a call's brackets. None if they cannot be passed."""

    @abstractmethod
    def run(self, shell: Shell, turn: Turn, callees: Sequence[Callee], secret: str) -> Outcome:
        """Each line of the report is the secret, then a JSON array of one object. That has the keys of a
        `CallResult`, the `call`'s number among all, and perhaps its `lines` as pairs of path and number."""

    @abstractmethod
    def full_name(self, callee: Callee) -> str: ...

    @abstractmethod
    def is_public(self, callee: Callee) -> bool: ...

    @abstractmethod
    def as_test(self, callee: Callee, call: str, value: str) -> str:
        """Empty unless `value`, which the sandbox wrote, is a literal."""

    def witnessed(self, shell: Shell, *, on_base: bool) -> Mapping[Witnessed, CallResult]:
        """`shell` is where tests have just run with `TestRequest.witnessed`."""
        return {}

    @staticmethod
    def numbered(callees: Sequence[Callee], turn: Turn) -> list[list[tuple[int, Call]]]:
        """Each function's calls, with their numbers among all."""
        numbers = count()
        own = [[(next(numbers), call) for call in each.calls] for each in callees]
        return [calls * (1 + turn.seeks_chance * (_ENOUGH_CALLS // max(len(calls), 1))) for calls in own]

    @property
    def recorded_names(self) -> tuple[str, ...]:
        return tuple({name: None for _, names, _ in self.chosen for name in (names[-1], self.constructor)})

    def callees(self, shell: Shell | None) -> list[Callee]:
        records = self.records(shell)
        return [
            Callee(
                path, names, self.files[path][1][names], is_edited, dict(self._calls(path, names, records))
            )
            for path, names, is_edited in self.chosen
        ]

    def _calls(self, path: str, names: Names, records: Records) -> Iterator[tuple[Call, str]]:
        kind, owners = self.files[path][0][names].kind, {"".join(names[:-1]): ""}
        if kind == "method":
            made = list(self._written(path, (names[0], self.constructor), records).items())
            # One object for each guess, and then further ones.
            firsts = {guess: arguments for arguments, guess in reversed(made)}
            chosen = [*((a, guess) for guess, a in firsts.items()), *made[:_MOST_OBJECTS]]
            owners = {f"{self.new}{names[0]}({a})": guess for a, guess in chosen}
        for arguments, guess in self._written(path, names, records).items() if kind != "other" else ():
            yield from ((Call(owner, names[-1], arguments), its + guess) for owner, its in owners.items())

    def _written(self, path: str, names: Names, records: Records) -> dict[str, str]:
        old, new = (functions.get(names) for functions in self.files[path])
        if not (old and new):
            return {} if old or new else {"": ""}
        kept, added = new.parameters[: len(old.parameters)], new.parameters[len(old.parameters) :]
        renamed = {now.name: then.name for then, now in zip(old.parameters, kept, strict=False)}
        is_reordered = any(then != now and now in renamed.values() for now, then in renamed.items())
        if len(kept) < len(old.parameters) or is_reordered or not all(each.is_optional for each in added):
            return {}  # The same arguments no longer mean the same.
        calls = records.get((path, names), ())
        recorded = [{renamed[k]: v for k, v in call.items() if k in renamed} for call in calls]
        found = inputs(old.parameters, [*new.constants, *old.constants], recorded)
        written = ((self.arguments(old.parameters, each.values), each.guess) for each in found)
        return {arguments: guess for arguments, guess in written if arguments is not None}


def _touched(functions: Mapping[Names, Function], edits: Sequence[Edit]) -> dict[Names, bool]:
    """Whether each is edited itself, or only uses an edited name of its file, at a few removes."""
    lines = {number for edit in edits for number in (*edit.lines, *edit.function[:1])}
    found = {names: True for names, each in functions.items() if not lines.isdisjoint(each.lines)}
    used = {edit.names[-1] for edit in edits if edit.names}
    for _ in range(_MOST_REMOVES):
        used |= {names[-1] for names in found}
        found = {names: False for names, each in functions.items() if each.words & used} | found
    return found
