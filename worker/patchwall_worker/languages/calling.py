"""Finds the edited functions and their callers, and writes the calls that are made on both trees."""

import posixpath
import random
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any, ClassVar

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.arguments import MOST_INSTANCES, Arguments
from patchwall_worker.languages.callees import (
    READS,
    SETS,
    SETTER,
    STEPS,
    Call,
    Callee,
    Function,
    Names,
    Records,
    Turn,
    Witnessed,
)
from patchwall_worker.languages.callers import module_word, touched, users_of
from patchwall_worker.languages.inputs import Parameter, Source, Values
from patchwall_worker.languages.samples import kind_of
from patchwall_worker.languages.sequences import crossed, sequences, shorter
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome

__all__ = [
    "SETTER",
    "STEPS",
    "Call",
    "Callee",
    "Calling",
    "Function",
    "Names",
    "Records",
    "Turn",
    "Witnessed",
]

MOST_FUNCTIONS = 20
_MOST_OBJECTS, _ENOUGH_CALLS = 3, 30
_QUOTED, _MOST_QUOTED, _MOST_REFILLED = re.compile(r"""(["'])([^"']{0,200})\1"""), 3, 20
_MOST_RECORDED_NAMES, _MOST_OTHER_FILES, _SHARE_OF_NEW_OBJECTS = 200, 3, 0.3
_MOST_RECORDS, _LONGEST_RECORD = 10_000, 100_000
_OF_AN_OBJECT = ("method", "property")
_CALLS_OF_EDITED, _CALLS_OF_CALLERS, _FEWEST_CALLS = 1500, 750, 60
_FURTHER_IN_ALL, _MOST_FURTHER, _MOST_CLASSES, _MOST_METHODS = 2000, 600, 3, 12


class Calling(ABC):
    """It parses outside the sandbox, and runs inside."""

    constructor: ClassVar[str]
    new: ClassVar[str] = ""
    """What stands before a class's name to make an object."""
    callbacks: ClassVar[Sequence[Source]] = ()
    """For an argument of no declared type that the code calls."""
    asks_for_runner: ClassVar[re.Pattern[str] | None] = None
    """Source that can mean nothing but the question whether it runs under test."""
    named_in_errors: ClassVar[Mapping[str, object]] = {}
    """A value of each type, by the word that the language's own errors have for it."""
    most_objects = _MOST_OBJECTS
    """How many new objects a method is called on."""
    is_thorough = False
    """Whether to add many further inputs, and to make as many of them as a short time allows."""
    sees_state = False
    """Whether to call on objects that the tests made, and to compare what a method stores in its object.

    A sound refactoring may change how an object holds its state, so that this would blame it wrongly."""

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit]) -> None:
        self.base, self.patched = base, patched
        paths = sorted({edit.path for edit in edits if not edit.adds})
        self.files = {path: (self.functions(base, path), self.functions(patched, path)) for path in paths}
        found = [
            (not is_edited, path, names)
            for path, (old, new) in self.files.items()
            for names, is_edited in touched(new, [e for e in edits if e.path == path and not e.adds]).items()
            if names in old
        ]
        self.chosen = [
            (path, names, not is_caller) for is_caller, path, names in sorted(found)[:MOST_FUNCTIONS]
        ]
        self._arguments = Arguments(self, {})

    def add_callers(self, edits: Sequence[Edit], sources: Iterable[str]) -> None:
        """A constant or a private function shows in the results of other files' functions, or not at all."""
        hidden = {
            (edit.path, edit.names[0])
            for edit in edits
            if len(edit.names) == 1 and edit.path in self.files and not edit.function
        }
        hidden |= {
            (path, names[0])
            for path, names, _ in self.chosen
            if len(names) == 1
            and not self.is_public(Callee(path, names, self.files[path][1][names], True, {}))
        }
        wanted = [(module_word(path), name) for path, name in sorted(hidden)]
        room = _MOST_OTHER_FILES
        for path in (path for path in (sources if wanted else ()) if path in self.base):
            if not room or len(self.chosen) >= MOST_FUNCTIONS:
                break
            text = self.patched.text(path)
            used = {name for module, name in wanted if name in text and module in text}
            old, new = (self.functions(tree, path) if used else {} for tree in (self.base, self.patched))
            known = {names for own, names, _ in self.chosen if own == path}
            if users := sorted(users_of(new, used, {}).keys() & old.keys() - known):
                self.files[path], room = (old, new), room - 1
                self.chosen = [*self.chosen, *((path, names, False) for names in users)][:MOST_FUNCTIONS]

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
                for names, is_edited in touched(theirs, [e for e in edits if e.path == path]).items():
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
    def records_in(self, code: str) -> Records:
        """The literal arguments of the calls in some code, which is never run."""

    def shown(self, code: str) -> str:
        """A call as a reader should see it."""
        return code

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

    def tests_near(self, callees: Iterable[Callee]) -> tuple[str, ...]:
        """Files of tests that may call these, for a runner that cannot tell which test ran a line."""
        return ()

    def smaller(self, callee: Callee, call: Call) -> list[Call]:
        if call.name == STEPS:
            texts = dict.fromkeys(map("\n".join, shorter(call.arguments.split("\n"))))
            return [call._replace(arguments=each) for each in texts if each != call.arguments]
        smaller = self._arguments.smaller(callee.path, callee.names, call.arguments)
        return [call._replace(arguments=each) for each in smaller]

    def with_values_of(self, callee: Callee, message: str) -> list[Call]:
        """Calls with a text that an error's message quotes, or with a value of a type that it names."""
        values: list[tuple[object, type]] = [
            (text, str) for _, text in _QUOTED.findall(message)[:_MOST_QUOTED]
        ]
        values += [(value, object) for word, value in self.named_in_errors.items() if word in message]
        return [
            call._replace(arguments=each)
            for call in islice(callee.calls, _MOST_REFILLED)
            for value, kind in values
            for each in self._arguments.with_each_as(callee.path, callee.names, call.arguments, value, kind)
        ]

    def varied(
        self, callee: Callee, call: Call, other: Call, chance: random.Random, *, is_bold: bool
    ) -> Call:
        """A call near this one. The `other` has the same guess at the types, and may lend its steps."""
        if call.name == STEPS:
            vary = partial(self._varied_step, callee)
            steps = crossed(call.arguments.split("\n"), other.arguments.split("\n"), vary, chance)
            call = call._replace(arguments="\n".join(steps))
        else:
            arguments = self._arguments.varied(callee.path, callee.names, call.arguments, is_bold=is_bold)
            call = call._replace(arguments=arguments)
        if "(" in call.owner and (call.name == READS or chance.random() < _SHARE_OF_NEW_OBJECTS):
            return call._replace(owner=self._varied_call(callee, self.constructor, call.owner))
        return call

    def _varied_step(self, callee: Callee, step: str) -> str:
        return (
            self._varied_call(callee, step.partition("(")[0].removeprefix("it."), step)
            if "(" in step
            else step
        )

    def _varied_call(self, callee: Callee, method: str, code: str) -> str:
        """`code` calls that method of the callee's class."""
        called, _, given = code.partition("(")
        given = self._arguments.varied(callee.path, (callee.names[0], method), given[:-1], is_bold=False)
        return f"{called}({given})"

    @staticmethod
    def numbered(callees: Sequence[Callee], turn: Turn) -> list[list[tuple[int, Call]]]:
        """Each function's calls, with their numbers among all."""
        numbers = count()
        own = [[(next(numbers), call) for call in each.calls] for each in callees]
        return [calls * (1 + turn.seeks_chance * (_ENOUGH_CALLS // max(len(calls), 1))) for calls in own]

    @property
    def recorded_names(self) -> tuple[str, ...]:
        """The neighbours' calls yield objects for a function that no test calls."""
        own = (name for _, names, _ in self.chosen for name in (names[-1], self.constructor))
        beside = (names[-1] for _, new in self.files.values() for names in new if self.sees_state)
        return tuple(dict.fromkeys(n.removesuffix(SETTER) for n in (*own, *beside)))[:_MOST_RECORDED_NAMES]

    def callees(self, shell: Shell | None, suggested: str = "") -> list[Callee]:
        """`suggested` is code with further calls, such as a model's."""
        records, found = dict(self.records(shell)), []
        self._arguments = Arguments(self, records)
        extra = {key: self._fitting(key, calls, records) for key, calls in self.records_in(suggested).items()}
        for key, more in extra.items():
            records[key] = [*records.get(key, ()), *more]
        for path, names, is_edited in self.chosen:
            old, new = (functions[names] for functions in self.files[path])
            named = (self.arguments(old.parameters, values) for values in extra.get((path, names), ()))
            alike = sum(own == is_edited for _, _, own in self.chosen)
            most = max((_CALLS_OF_EDITED if is_edited else _CALLS_OF_CALLERS) // alike, _FEWEST_CALLS)
            calls = dict(islice(self._calls(path, names, records), most if self.is_thorough else None))
            found.append(Callee(path, names, new, is_edited, calls, frozenset(filter(None, named))))
        return found

    def in_sequence(self) -> list[Callee]:
        """One for each class with an edited method. It takes the records that `callees` has read."""
        classes = dict.fromkeys(
            (path, n[0]) for path, n, is_edited in self.chosen if is_edited and len(n) > 1
        )
        plain = self._arguments.without_objects()
        found = [self._sequences(path, name, plain) for path, name in list(classes)[:_MOST_CLASSES]]
        return [
            replace(each, calls=dict(list(each.calls.items())[: len(each.calls) // len(found)]))
            for each in found
        ]

    def _sequences(self, path: str, owner: str, arguments: Arguments) -> Callee:
        old, new = ({n: f for n, f in own.items() if n[:-1] == (owner,)} for own in self.files[path])
        public = [n for n in old if n[1].isidentifier() and n[1][0] != "_" and old[n].kind in _OF_AN_OBJECT]

        def step(names: Names, values: Values) -> str | None:
            if old[names].kind == "property":
                return f"it.{names[1]}"
            given = arguments.noted(path, names, values)
            return None if given is None else f"it.{names[1]}({given})"

        methods = [(partial(step, n), arguments.inputs(path, n)) for n in public[:_MOST_METHODS]]
        made = arguments.written(path, (owner, self.constructor))
        found = sequences({f"{self.new}{owner}({given})": guess for given, guess in made.items()}, methods)
        lines = [number for each in new.values() for number in each.lines]
        whole = Function(range(min(lines), max(lines) + 1), (), (), frozenset())
        return Callee(
            path, (owner,), whole, False, {Call(o, STEPS, "\n".join(s)): g for o, s, g in found if s}
        )

    def may_hold_state_otherwise(self, callee: Callee) -> bool:
        """Whether other edits may change what an object holds. The base then cannot read a recorded one."""
        return any(
            self.files[path][1][names].stores or (len(names) > 1 and names[0] == callee.names[0])
            for path, names, is_edited in self.chosen
            if is_edited and (path, names) != (callee.path, callee.names)
        )

    def starts(self, folder: str = "", *, on_base: bool) -> dict[tuple[str, int], tuple[str, Names]]:
        """The functions by their file and first line, as a run in that folder names them."""
        return {
            (posixpath.join(folder, path), function.lines.start): (path, names)
            for path, (old, new) in self.files.items()
            for names, function in (old if on_base else new).items()
        }

    def _fitting(self, key: tuple[str, Names], suggested: Sequence[Values], records: Records) -> list[Values]:
        """Those whose types the signature or the tests show, where either shows any."""
        kinds = {
            each.name: {
                kind_of(value)
                for value in (
                    *(each.samples or ()),
                    *(call[each.name] for call in records.get(key, ()) if each.name in call),
                )
            }
            for each in self.files[key[0]][1][key[1]].parameters
        }
        return [
            call
            for call in suggested
            if all(not kinds.get(n) or kind_of(v) in kinds[n] for n, v in call.items())
        ]

    def _calls(self, path: str, names: Names, records: Records) -> Iterator[tuple[Call, str]]:
        kind, owners = self.files[path][0][names].kind, {"".join(names[:-1]): ""}
        if kind == "constructor":
            yield from (
                (Call("", names[0], a), guess) for a, guess in self._arguments.written(path, names).items()
            )
            return
        if kind in _OF_AN_OBJECT:
            made = list(self._arguments.written(path, (names[0], self.constructor)).items())
            # One object for each guess, and then further ones.
            firsts = {guess: arguments for arguments, guess in reversed(made)}
            most = self.most_objects if kind == "method" else MOST_INSTANCES  # A property has no other input.
            chosen = [*((a, guess) for guess, a in firsts.items()), *made[:most]]
            owners = {f"{self.new}{names[0]}({a})": guess for a, guess in chosen}
            kin = sorted(
                (k for k in records if k[0] == path and k[1][0] == names[0]), key=lambda k: k[1] != names
            )
            used = (repr(call["self"]) for key in kin for call in records[key] if "self" in call)
            owners |= dict.fromkeys(list(dict.fromkeys(used))[:_MOST_OBJECTS], "")
        if kind == "property":
            yield from ((Call(owner, READS, repr(names[-1])), guess) for owner, guess in owners.items())
            return
        name, first = names[-1], ""
        if name.endswith(SETTER):
            name, first = SETS, f"{name.removesuffix(SETTER)!r}, "
        further = min(_FURTHER_IN_ALL // len(self.chosen), _MOST_FURTHER * self.is_thorough) // max(
            len(owners), 1
        )
        written = self._arguments.written(path, names, further=further) if kind != "other" else {}
        for arguments, guess in written.items():
            yield from ((Call(owner, name, first + arguments), its + guess) for owner, its in owners.items())


def logged(shell: Shell, path: str) -> list[bytes]:
    """The lines that a run of the tests has written about their calls."""
    written = b"".join(shell.sandbox.read(path).values())
    return [line for line in written.split(b"\n", _MOST_RECORDS)[:-1] if len(line) <= _LONGEST_RECORD]
