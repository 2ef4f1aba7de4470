"""Inputs for a function: those that the tests gave it, those that its signature suggests, and near ones.

Most are plain data, which each language writes as source. Both trees must get the very same ones, each in a
sandbox of its own where Hypothesis or fast-check may be absent, so neither of those makes them.
"""

import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

MOST_INPUTS, DEEPEST = 250, 2
NO_VALUE: Any = object()
KEYWORDS = "**"
"""The name of the parameter that takes all further keywords."""
USUAL: dict[type, list[Any]] = {
    bool: [True, False],
    int: [1, 0, 2, 3, -1, 7, 10, 100],
    float: [1.5, 0.0, 0.5, 2.5, -1.5, 100.0, 0.987],
    str: ["a b", "", "a", "A", " a ", "Ab cD", "a  b", "a,b-c.d/e_f", "12", "é"],
    bytes: [b"a b", b"", b"A"],
}
_GUESSES: list[Any] = [2, "a b", [3, 1, 2], ["b", "a"], {"a": 1}]
_MOST_SEEDS, _MOST_CONSTANTS, _MOST_BYTES, _MOST_FIELDS = 100, 8, 100, 6
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Source:
    """A value that is no plain data, as the expression that makes it."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Built:
    """A value that a call makes from plain data, which can therefore be varied."""

    maker: str
    given: Any
    """One argument, or a dictionary of Python's keywords."""

    def __repr__(self) -> str:
        if isinstance(self.given, dict):
            return f"{self.maker}({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"
        return f"{self.maker}({self.given!r})"


@dataclass(frozen=True)
class Parameter:
    name: str
    samples: Sequence[Any] | None = None
    """Values of its declared type, if that is plain data. None if it declares no type."""
    is_optional: bool = False
    default: Any = NO_VALUE
    is_closed: bool = False
    """Its type has no other values than the samples."""
    passed: str = "either"
    """`position` or `name`, if it can be passed in only one way."""
    declared: str = ""
    """Its type's name, which may be that of a class in the same file."""
    callbacks: Sequence[Source] = ()
    """Guesses at it, if the function calls it."""


class Input(NamedTuple):
    values: Values
    """Without those that equal their defaults, so that a changed default shows."""
    guess: str = ""


def inputs(
    parameters: Sequence[Parameter],
    constants: Sequence[Any],
    recorded: Sequence[Values],
    namesakes: Values | None = None,
) -> list[Input]:
    """Always the same for the same arguments. The likeliest come first.

    `namesakes` are values that the tests gave to other functions' parameters, which are one more guess.
    """
    constants = [each for each in constants if type(each) in USUAL and sys.getsizeof(each) < _MOST_BYTES]
    pools: dict[str, list[Any]] = {}
    guessed, called = [], {}
    for each in parameters:
        known = [call[each.name] for call in recorded if each.name in call][:4]
        known = [value for value in (*known, *(each.samples or ()), each.default) if value is not NO_VALUE]
        if known:
            pools[each.name] = _unique(known) if each.is_closed else _around(known, constants)
        elif not each.is_optional and each.samples is not None:
            return []
        elif not each.is_optional and each.callbacks:
            called[each.name] = each.callbacks
        elif not each.is_optional:
            guessed.append(each.name)
    if not (guessed or called):
        return [Input(values) for values in _combined(parameters, pools, recorded, MOST_INPUTS)]
    # Every argument of no known type gets the same guess, and then the later ones get a number.
    guesses = [dict.fromkeys(guessed, value) for value in _GUESSES]
    guesses += [each | dict.fromkeys(guessed[1:], 2) for each in guesses[1:] if len(guessed) > 1]
    if namesakes and namesakes.keys() & guessed:
        guesses.append({name: namesakes.get(name, _GUESSES[0]) for name in guessed})
    callbacks = [dict(zip(called, each, strict=True)) for each in zip(*called.values(), strict=True)]
    guesses = _unique([guess | each for guess in guesses for each in callbacks or [{}]])
    return [
        Input(values, repr(guess))
        for guess in guesses
        for own in [pools | {name: _around([value], constants) for name, value in guess.items()}]
        for values in _combined(parameters, own, (), MOST_INPUTS // len(guesses))
    ]


def variants(fields: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Three records that differ in every field that can, and whose fields are not all in the same order."""
    own = [(name, values[:3]) for name, values in fields.items() if values]
    return _unique(
        [{name: some[(turn + at) % len(some)] for at, (name, some) in enumerate(own)} for turn in range(3)]
    )


def is_rounded(spelt: str) -> bool:
    """Whether a result may hold a number that has lost its last digits, so that no test could expect it."""
    return bool(re.search(r"\.\d{6}|\de[+-]\d|[\d.]{12}", spelt))


def _combined(
    parameters: Sequence[Parameter], pools: Mapping[str, list[Any]], recorded: Sequence[Values], most: int
) -> list[Values]:
    required = {each.name: pools[each.name][0] for each in parameters if not each.is_optional}
    # New tests tend to come last, and they show where the patch makes a difference.
    seeds = [required | {k: v for k, v in call.items() if k in pools} for call in recorded[::-1]]
    seeds = seeds[: _MOST_SEEDS // 2] + seeds[_MOST_SEEDS // 2 :][-_MOST_SEEDS // 2 :]
    seeds.append(required)
    chance = random.Random(0)
    single = [
        seed | {name: value} for seed in (seeds[0], required) for name in pools for value in pools[name]
    ]
    mixed = [{name: chance.choice(pool) for name, pool in pools.items()} for _ in range(most)]
    defaults = {each.name: repr(each.default) for each in parameters}
    chosen = (*seeds, *chance.sample(single, min(len(single), (most - len(seeds)) * 3 // 4)), *mixed)
    return _unique([{k: v for k, v in each.items() if repr(v) != defaults[k]} for each in chosen])[:most]


def _unique(values: Sequence[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _around(values: Sequence[Any], constants: Sequence[Any]) -> list[Any]:
    return _unique([*values, *(near for value in values for near in _near(value, constants))])


def _near(value: Any, constants: Sequence[Any], depth: int = 0) -> Iterator[Any]:
    """Values of the same type."""
    kind = type(value)
    yield from USUAL.get(kind, ())
    if kind in (int, float):
        numbers = [each for each in constants if type(each) in (int, kind) and abs(each) < 10**9]
        bounds = _unique([value, *numbers])[:_MOST_CONSTANTS]
        yield from (kind(bound + step) for bound in bounds for step in (0, -1, 1) if abs(bound) < 10**15)
    elif kind is str:
        yield from (value.upper(), value[:-1], value[1:], f" {value} ", value * 2)
        for text in _unique([each for each in constants if type(each) is str])[:_MOST_CONSTANTS]:
            yield from (text, value + text, text + value)
    elif kind is Built:
        yield from (replace(value, given=each) for each in _near(value.given, constants, depth))
    elif kind is set and all(type(each) in USUAL for each in value):
        yield from map(set, _near(sorted(value, key=repr), constants, depth))
    elif kind is list and depth < DEEPEST:
        yield from ([], value[:1], value[:2], value[1:], value[::-1], value + value[:1])
        yield from (USUAL[type(first)] for first in value[:1] if type(first) in USUAL)
        yield from ([each, *value[1:]] for first in value[:1] for each in _near(first, constants, depth + 1))
    elif kind in (tuple, dict) and depth <= DEEPEST:
        # Their shape is often fixed, so only what they hold varies.
        for key in list(value if kind is dict else range(len(value)))[:_MOST_FIELDS]:
            for each in _near(value[key], constants, depth + 1):
                yield value | {key: each} if kind is dict else (*value[:key], each, *value[key + 1 :])
