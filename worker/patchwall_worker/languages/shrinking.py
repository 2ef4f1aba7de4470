"""Smaller inputs than a given one. Those that still show a difference take its place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

from patchwall_worker.languages.inputs import MOST_INPUTS, NO_VALUE, Parameter, Values
from patchwall_worker.languages.samples import Built

_DEEPEST = 4


def smaller_inputs(parameters: Sequence[Parameter], values: Values) -> list[Values]:
    """Each has one argument cut down, and comes with and without the optional others."""
    required = {each.name: values[each.name] for each in parameters if not each.is_optional}
    by_argument = (_cut(each, values, required) for each in parameters if each.name in values)
    return [required, *islice(_in_turns(*by_argument), MOST_INPUTS)]


def _cut(parameter: Parameter, values: Values, required: Values) -> Iterator[Values]:
    name = parameter.name
    if parameter.is_optional:
        yield {key: value for key, value in values.items() if key != name}
        yield {**required, name: values[name]}
    for value in () if parameter.is_closed else _smaller(values[name]):
        yield {**values, name: value}
        if values.keys() - required.keys() - {name}:
            yield {**required, name: value}


def _in_turns(*each: Iterator[Any]) -> Iterator[Any]:
    """So that a long one leaves room for the others."""
    return (one for one in chain.from_iterable(zip_longest(*each, fillvalue=NO_VALUE)) if one is not NO_VALUE)


def _smaller(value: Any, depth: int = 0) -> Iterator[Any]:
    """A record keeps its fields, since it may be no valid input without one."""
    kind = type(value)
    if depth > _DEEPEST:
        return
    if kind in (int, float) and abs(value) < 10**15:
        yield from (kind(each) for each in (0, 1, int(value), int(value / 10)) if abs(each) < abs(value))
    elif kind is Built:
        yield from (replace(value, given=each) for each in _smaller(value.given, depth))
    elif kind in (str, bytes):
        yield from parts(value)
    elif kind is list:
        yield from _in_turns(parts(value), *(_with_smaller(value, at, depth) for at in range(len(value))))
    elif kind in (tuple, dict):
        keys = value if kind is dict else range(len(value))
        yield from _in_turns(*(_with_smaller(value, key, depth) for key in keys))


def _with_smaller(holder: Any, key: Any, depth: int) -> Iterator[Any]:
    for each in islice(_smaller(holder[key], depth + 1), MOST_INPUTS):
        copy = dict(holder) if isinstance(holder, dict) else list(holder)
        copy[key] = each
        yield type(holder)(copy)


def parts(whole: Any) -> Iterator[Any]:
    """Stretches of it, and what is left without them, from halves down to single items."""
    width = len(whole)
    yield from [whole[:0]] * bool(width)
    while width > 1:
        width = (width + 1) // 2
        for start in range(0, len(whole), max(width // 2, 1)):
            yield whole[start : start + width]
            yield whole[:start] + whole[start + width :]
