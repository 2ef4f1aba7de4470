"""Random changes to a value that keep its type. Several in a row reach what no single one does."""

import random
import re
import string
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

from patchwall_worker.languages.patterns import Pattern
from patchwall_worker.languages.samples import USUAL, Built, Source, kind_of, unique

_WORDS = ("a", "b", "Cd", "ef", "1", "25", "0", " ", " ", "\n", ",", ".", "-", "/", "_")
_ALIKE = {
    each: own for own in (string.digits, string.ascii_lowercase, string.ascii_uppercase) for each in own
}
_OF_ANY_TYPE: list[Any] = [0, 1, "", "a", None, True, False, [], {}, [1, "a"], {"a": 1}]
_TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.S)
_SHARE_STRETCHED, _SHARE_GRAFTED, _LONGEST_LIMIT = 0.05, 0.3, 300
_SHARE_BORROWED, _SHARE_MET, _SHARE_RETYPED = 0.1, 0.15, 0.3
_SHARE_RESTYLED, _SHARE_RENUMBERED, _LONGEST_LIST = 0.15, 0.3, 1500
_VERY_LARGE, _CHANGES = 10**8, (1, 1, 1, 2, 2, 3, 5, 8)
_MOST_ITEMS, _LONGEST, _LARGEST, _DEEPEST = 12, 120, 10_000, 4


class Mutator:
    """It makes the same changes in every run. `kin` are other values that may stand in the same place."""

    def __init__(self, constants: Sequence[Any], named: Container[str]) -> None:
        """A key that is `named` in the code may be a field that must be there. Any other may come and go."""
        self.chance, self.is_bold = random.Random(0), False
        """Whether numbers may grow so large that a call hangs."""
        self._named = named
        self._numbers = unique(each for each in constants if type(each) in (int, float) and abs(each) < 10**9)
        self._lengths = [each for each in self._numbers if type(each) is int and 3 < each <= _LONGEST_LIMIT]
        """Any of the numbers may be a limit on the length of a text."""
        self._texts = unique(each for each in constants if type(each) in (str, Pattern) and each)
        self._met = defaultdict[type, list[Any]](list)
        self._in_texts: list[int] = []
        self._is_loose = False
        self._others: list[Any] = []

    def meet(self, whole: Any) -> None:
        """The parts of one input, which changes then reuse: much code turns on two of them being equal."""
        self._met.clear()
        for each in _leaves(whole, 0):
            self._met[type(each)].append(each)
        # A text may hold a number near another argument, or a date's year without its century.
        numbers = map(int, re.findall(r"\d{1,9}", repr(whole)[: 2 * _LONGEST]))
        self._in_texts = [
            abs(n + step) for each in numbers for n in (each, each % 100) for step in (0, 0, 1, -1)
        ]

    def changed(self, value: Any, kin: Sequence[Any] = (), *, is_loose: bool = False) -> Any:
        """If `is_loose`, it may nest further, and a mix of texts and numbers may come to hold anything."""
        self._is_loose, self._others = is_loose, []
        if is_loose:
            is_mixed = len({each is str for each in map(type, _leaves(value, 0))}) > 1
            self._others = _OF_ANY_TYPE * is_mixed + [value, [value]] * (len(repr(value)) < _LONGEST)
        for _ in range(self.chance.choice(_CHANGES)):
            value = self._once(value, kin, 0)
        return value

    def _once(self, value: Any, kin: Sequence[Any], depth: int) -> Any:
        kind, pick, draw = type(value), self.chance.choice, self.chance.random
        if self._is_loose and depth and draw() < _SHARE_RETYPED:
            return pick([*self._others, [value]])
        if kind is Built and not value.maker and draw() < _SHARE_RETYPED:
            return replace(value, given=pick(_OF_ANY_TYPE))
        if kind is Source and value.others:
            return replace(value, text=pick(value.others))
        if kin and draw() < _SHARE_BORROWED:
            return pick(kin)
        if self._met[kind] and draw() < _SHARE_MET:
            return pick(self._met[kind])
        if kind in (str, bytes, list) and value and self._lengths and draw() < _SHARE_STRETCHED:
            return self._stretched(value)
        if kind is Built:
            alike = [each.given for each in kin if type(each) is Built and each.maker == value.maker]
            return replace(value, given=self._once(value.given, alike, depth))
        if kind in (list, tuple, dict) and depth < _DEEPEST:
            alike = [each for each in kin if type(each) is kind]
            return self._list(value, alike, depth) if kind is list else self._record(value, alike, depth)
        return self._leaf(value)

    def _stretched(self, value: Any) -> Any:
        """To about a length that the code names: the whole over and over, or one part of it."""
        chance = self.chance
        length = chance.choice(self._lengths) * chance.randint(1, 2) + chance.randint(-1, 1)
        at = chance.randrange(len(value))
        longer = (chance.choice((value, value[at : at + 1])) * length)[:length]
        return longer if type(value) is not list or len(repr(longer)) < _LONGEST_LIST else value

    def _leaf(self, value: Any) -> Any:
        kind = type(value)
        if kind in (int, float) and abs(value) < 10**15:
            return self._number(value)
        if kind is str and value in self._texts and self.chance.random() < 0.5:
            return self._word(self._texts)  # It may be one of a few that the code knows.
        if kind is str:
            return self._text(value)[: max(len(value), _LONGEST)]
        if kind is bytes:
            return self._text(value.decode("latin-1"))[:_LONGEST].encode("latin-1", "replace")
        return self.chance.choice(USUAL.get(kind, [value]))

    def _number(self, value: float) -> float:
        kind, chance = type(value), self.chance
        other = chance.choice([each for each in (*USUAL[kind], *self._numbers) if type(each) in (int, kind)])
        near = (other, other, value + other, value - other, value * other, value + chance.choice((-1, 1)))
        drawn = round(chance.uniform(0, 10 ** chance.randint(1, 3)), 2)
        most = max(abs(value), abs(other), _VERY_LARGE if self.is_bold else _LARGEST)
        return kind(chance.choice([each for each in (*near, drawn) if abs(each) <= most]))

    def _word(self, words: Sequence[Any] = ()) -> str:
        words = words or self.chance.choice((self._texts, self._texts, self._met[str], _WORDS, _WORDS))
        word = self.chance.choice(words or _WORDS)
        if isinstance(word, Pattern):
            return word.match(self.chance)
        return self.chance.choice(_spellings(word)) if self.chance.random() < _SHARE_RESTYLED else str(word)

    def _text(self, text: str) -> str:
        """Half of the changes keep to the bounds of words and numbers, and so to the text's format."""
        chance = self.chance
        if (numbers := list(re.finditer(r"\d{1,9}", text))) and chance.random() < _SHARE_RENUMBERED:
            old = chance.choice(numbers)
            new = chance.choice(
                [abs(self._number(int(old[0]))), *chance.sample(self._in_texts, len(self._in_texts[:1]))]
            )
            width = len(old[0]) * (old[0][0] == "0" or chance.random() < 0.5)
            return text[: old.start()] + str(new).zfill(width) + text[old.end() :]
        parts = _TOKEN.findall(text) if chance.random() < 0.5 else list(text)
        start = chance.randint(0, len(parts))
        end = min(start + 1, len(parts)) if chance.random() < 0.5 else chance.randint(start, len(parts))
        before, middle, after = ("".join(each) for each in (parts[:start], parts[start:end], parts[end:]))
        match chance.randrange(10):
            case 0 | 1:
                return before + "".join(chance.choice(_ALIKE.get(each, each)) for each in middle) + after
            case 2 | 3:
                word = chance.choice((self._word(), chance.choice(parts or _WORDS)))
                return before + word + middle * chance.randrange(2) + after
            case 4:
                return before + chance.choice(("", middle.swapcase())) + after
            case 5:
                return before + middle * 2 + after
            case 6 | 7:
                other = chance.choice((text, self._word(), chance.choice(_WORDS[:6])))
                return text + chance.choice((self._word(), middle[:1])) + other
            case 8:
                return self._word()
        return "".join(self._word() for _ in range(chance.randint(2, 6)))

    def _list(self, items: list[Any], kin: Sequence[list[Any]], depth: int) -> list[Any]:
        chance, copy = self.chance, list(items)
        # A list of one type stays one, where the other members of a union hold other types.
        forms = set(map(kind_of, items or (chance.choice(kin) if kin else ())))
        lent = (other[:_MOST_ITEMS] for other in kin[:4] if not forms.isdisjoint(map(kind_of, other)))
        if not (known := [*items, *(each for other in lent for each in other)]):
            return copy
        way = chance.choice(("set", "set", "set", "add", "add", "repeat", "drop", "order", "fill"))
        if way == "fill" or not items:
            count = chance.randint(1, _MOST_ITEMS // (depth + 2) + 2)
            return [self._once(each, known, depth + 1) for each in chance.choices(known, k=count)]
        at = chance.randrange(len(items))
        if way == "set" or len(items) >= _MOST_ITEMS:
            copy[at] = self._once(items[at], known, depth + 1)
        elif way == "drop":
            del copy[at]
        elif way == "order":
            chance.shuffle(copy)
        else:
            added = self._once(items[at], known, depth + 1) if way == "add" else items[at]
            copy.insert(chance.randint(0, len(copy)), added)
        return copy

    def _record(self, record: Any, kin: Sequence[Any], depth: int) -> Any:
        if not record:
            return record
        chance, is_dict = self.chance, isinstance(record, dict)
        copy = dict(record) if is_dict else dict(enumerate(record))
        key = chance.choice(list(copy))
        if is_dict and chance.random() < _SHARE_GRAFTED and (grown := self._grafted(record, key)):
            return grown
        alike = (each for each in kin if _tags(each) == _tags(record))
        copy[key] = self._once(record[key], [each[key] for each in alike], depth + 1)
        is_free = type(key) in (str, int) and (self._is_loose or key not in self._named)
        if is_dict and is_free and chance.random() < 0.5:
            value, way = copy[key], chance.choice(("add", "add", "rename", "drop"))
            copy = dict(record) if way == "add" else {k: v for k, v in record.items() if k != key}
            if way != "drop" and len(copy) < _MOST_ITEMS:
                copy.setdefault(self._key(key), value)
        return copy if is_dict else tuple(copy.values())

    def _grafted(self, record: dict[Any, Any], key: Any) -> dict[Any, Any] | None:
        """Where a record holds others of its own form, it is a tree, and may take the place of a branch."""
        held = record[key]
        branches = held if type(held) is list else [held]
        if not branches or len(repr(record)) > 2 * _LONGEST:
            return None
        branch = branches[at := self.chance.randrange(len(branches))]
        if not (type(branch) is dict and branch and _forms(branch) <= _forms(record)):
            return None
        return record | {key: [*held[:at], record, *held[at + 1 :]] if type(held) is list else record}

    def _key(self, key: str | int) -> Any:
        if isinstance(key, str) and key.isdecimal() and len(key) < 10:
            return str(self._number(int(key)))  # JavaScript has no other numbers as keys.
        met = self._met[type(key)]
        found = self.chance.choice(met) if met and self.chance.random() < 0.5 else self._leaf(key)
        return key if found == "__proto__" else found


def _spellings(word: str) -> list[str]:
    """Code that normalises a name may come to compare the raw one."""
    first, *rest = re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", word) or [word]
    joined = (mark.join([first, *rest]).lower() for mark in "-_ ")
    return [word.upper(), word.title(), f" {word} ", first.lower() + "".join(map(str.title, rest)), *joined]


def _forms(record: dict[Any, Any]) -> set[tuple[Any, type]]:
    return {(key, kind_of(each)) for key, each in record.items() if each is not None}


def _tags(record: Any) -> dict[Any, str]:
    """Its keys, each with the one value that its type allows, which tells the members of a union apart."""
    pairs = record.items() if isinstance(record, dict) else enumerate(record)
    return {key: each.text if type(each) is Source and len(each.others) == 1 else "" for key, each in pairs}


def _leaves(value: Any, depth: int) -> Iterator[Any]:
    if type(value) in (int, float, str):
        yield value
    elif type(value) is Built:
        yield from _leaves(list(value.given.values()) if type(value.given) is dict else value.given, depth)
    elif type(value) in (list, tuple, dict) and depth <= _DEEPEST:
        for each in [*value, *value.values()] if type(value) is dict else value[:_MOST_ITEMS]:
            yield from _leaves(each, depth + 1)
