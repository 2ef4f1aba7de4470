"""Inputs for a function: those that the tests gave it, those that its signature suggests, and near ones.

Most are plain data, which each language writes as source. Both trees must get the very same ones, each in a
sandbox of its own where Hypothesis or fast-check may be absent, so neither of those makes them.
"""

import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

from patchwall_worker.languages.patterns import Pattern
from patchwall_worker.languages.samples import USUAL as USUAL
from patchwall_worker.languages.samples import Built, unique
from patchwall_worker.languages.samples import Source as Source

MOST_INPUTS, DEEPEST = 250, 2
NO_VALUE: Any = object()
KEYWORDS = "**"
"""The name of the parameter that takes all further keywords."""
_GUESSES: list[Any] = [2, "a b", [3, 1, 2], ["b", "a"], {"a": 1}]
_MOST_SEEDS, _MOST_CONSTANTS, _MOST_BYTES, _MOST_FIELDS = 100, 8, 100, 6
Values = Mapping[str, Any]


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
    likely: Sequence[Any] = ()
    """One or two guesses at it, from how the function uses it."""
    is_loose: bool = False
    """It may hold plain data of any type, at any depth."""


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
    chance = random.Random(0)
    constants = [each.match(chance) if isinstance(each, Pattern) else each for each in usable(constants)]
    known: dict[str, list[Any]] = {}
    guessed, likely = [], {}
    for each in parameters:
        shown = [*[call[each.name] for call in recorded if each.name in call][:4], *(each.samples or ())]
        if each.likely and not shown and each.samples is None and type(each.default) not in USUAL:
            likely[each.name] = each.likely
        elif shown := shown + [each.default] * (each.default is not NO_VALUE):
            known[each.name] = shown
        elif not each.is_optional and each.samples is not None:
            return []
        elif not each.is_optional:
            guessed.append(each.name)
    guesses, found = _guesses(guessed, likely, namesakes or {}), []
    if likely and not guessed and all(each.is_optional for each in parameters if each.name in likely):
        guesses.insert(0, {})
    for guess in guesses:
        starts = known | {name: [value] for name, value in guess.items()}
        pools = {p.name: _pool(p, starts[p.name], constants) for p in parameters if p.name in starts}
        near = _combined(parameters, pools, () if guess else recorded, MOST_INPUTS // len(guesses))
        found.append([Input(values, repr(guess) if guess else "") for values in near])
    # In turns, so that every guess has been tried wherever time runs out.
    return [each for turn in zip_longest(*found) for each in turn if each]


def usable(constants: Sequence[Any]) -> list[Any]:
    return [
        each for each in constants if type(each) in (*USUAL, Pattern) and sys.getsizeof(each) < _MOST_BYTES
    ]


def _guesses(names: Sequence[str], likely: Mapping[str, Sequence[Any]], namesakes: Values) -> list[Values]:
    """Every argument of no known type gets the same guess, and then the later ones get a number."""
    guesses = [dict.fromkeys(names, value) for value in _GUESSES]
    guesses += [each | dict.fromkeys(names[1:], 2) for each in guesses[1:]]
    if namesakes.keys() & names:
        guesses.append({name: namesakes.get(name, _GUESSES[0]) for name in names})
    used = [{name: own[at % len(own)] for name, own in likely.items()} for at in range(2)]
    return unique(guess | each for guess in guesses for each in used)


def may_vary(parameter: Parameter, value: Any) -> bool:
    """In a closed type only a sample may, and only if it holds others: it knows what must stay in it."""
    return not parameter.is_closed or (type(value) not in USUAL and value in (parameter.samples or ()))


def _pool(parameter: Parameter, values: Sequence[Any], constants: Sequence[Any]) -> list[Any]:
    varying = (value for value in values if may_vary(parameter, value))
    return unique([*values, *(near for value in varying for near in _near(value, constants))])


def without_defaults(parameters: Sequence[Parameter], values: Values) -> Values:
    defaults = {each.name: repr(each.default) for each in parameters}
    return {name: value for name, value in values.items() if repr(value) != defaults[name]}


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
    chosen = (*seeds, *chance.sample(single, min(len(single), max(most - len(seeds), 0) * 3 // 4)), *mixed)
    return unique(without_defaults(parameters, each) for each in chosen)[:most]


def _near(value: Any, constants: Sequence[Any], depth: int = 0) -> Iterator[Any]:
    """Values of the same type."""
    kind = type(value)
    yield from USUAL.get(kind, ())
    if kind in (int, float):
        numbers = [each for each in constants if type(each) in (int, kind) and abs(each) < 10**9]
        bounds = unique([value, *numbers])[:_MOST_CONSTANTS]
        yield from (kind(bound + step) for bound in bounds for step in (0, -1, 1) if abs(bound) < 10**15)
    elif kind is str:
        yield from (value.upper(), value[:-1], value[1:], f" {value} ", value * 2)
        for text in unique([each for each in constants if type(each) is str])[:_MOST_CONSTANTS]:
            yield from (text, value + text, text + value)
    elif kind is Source:
        yield from (replace(value, text=text) for text in value.others)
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
