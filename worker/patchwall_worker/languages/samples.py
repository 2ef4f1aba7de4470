"""The values that inputs are made of."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

DAYS = [(2024, 1, 6), (2024, 2, 29), (2023, 12, 31), (2025, 7, 1), (2024, 1, 31)]
DAYS += [(year, month, day) for year in (2023, 2024) for month in (1, 3, 12) for day in (1, 2, 15, 30)]
USUAL: dict[type, list[Any]] = {
    bool: [True, False],
    int: [1, 0, 2, 3, -1, 7, 10, 100],
    float: [1.5, 0.0, 0.5, 2.5, -1.5, 100.0, 0.987],
    str: ["a b", "", "a", "A", " a ", "Ab cD", "a  b", "a,b-c.d/e_f", "12", "é"],
    bytes: [b"a b", b"", b"A"],
}


@dataclass(frozen=True)
class Source:
    """A value that is no plain data, as the expression that makes it."""

    text: str
    others: tuple[str, ...] = field(default=(), compare=False)
    """The values that may take its place."""

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Built:
    """A value that a call makes from plain data, which can therefore be varied."""

    maker: str
    """Empty for plain data that may take any type."""
    given: Any
    """One argument, or a dictionary of Python's keywords."""
    after: str = ""
    """What follows the closing bracket."""

    def __repr__(self) -> str:
        if not self.maker:
            return repr(self.given)
        if isinstance(self.given, dict):
            return f"{self.maker}({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"
        return f"{self.maker}({self.given!r}){self.after}"


ANYTHING: list[Any] = [Built("", each) for each in (1, "a b", None)]


def kind_of(value: object) -> type:
    """All numbers are of one kind."""
    return int if type(value) is float else type(value)


def one_of(texts: Iterable[str]) -> list[Any]:
    own = tuple(texts)
    return [Source(text, own) for text in own]


def only(values: Sequence[Any], source: Callable[[Any], str]) -> list[Any]:
    """For a type that names its values, inside another: the rest may then vary while they stay in it."""
    return one_of(map(source, values)) if any(type(each) in USUAL for each in values) else list(values)


def unique(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def variants(fields: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Three records that differ in every field that can, and whose fields are not all in the same order."""
    own = [(name, [*values[:2], *values[2:][-1:]]) for name, values in fields.items() if values]
    return unique(
        {name: some[(turn + at) % len(some)] for at, (name, some) in enumerate(own)} for turn in range(3)
    )


def lists_of(items: Sequence[Any]) -> list[Any]:
    """The second has the later members of a union."""
    rest = [each for each in items[3:] if type(each) is not float]
    return [list(items[2::-1]), *[[*items[2:3], *rest]] * bool(rest)]


def filled(value: Any, one: Any, other: Any, names: Container[str]) -> Any:
    """With those fields of these names that its records lack, and on which two guesses at it agree."""
    if not (type(value) is type(one) is type(other) and one and other):
        return value
    if type(value) is list:
        return [filled(v, one[at % len(one)], other[at % len(other)], names) for at, v in enumerate(value)]
    if type(value) is dict and value.keys() & one.keys():
        sure = {key: each for key, each in one.items() if key in names and repr(each) == repr(other.get(key))}
        return sure | {key: filled(each, one.get(key), other.get(key), names) for key, each in value.items()}
    return value
