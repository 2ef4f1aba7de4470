"""Random changes to a value that keep its type. Several in a row reach what no single one does."""

import random
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from patchwall_worker.languages.samples import USUAL, Built, Source, unique

_WORDS = ("a", "b", "Cd", "ef", "1", "25", "0", " ", " ", "\n", ",", ".", "-", "/", "_")
_ALIKE = {
    each: own for own in (string.digits, string.ascii_lowercase, string.ascii_uppercase) for each in own
}
_SHARE_REDRAWN = 0.2
_MOST_CHANGES, _MOST_ITEMS, _LONGEST, _LARGEST, _DEEPEST = 5, 12, 120, 10_000, 4


class Mutator:
    """It makes the same changes in every run."""

    def __init__(self, constants: Sequence[Any]) -> None:
        self.chance = random.Random(0)
        self._numbers = [each for each in constants if type(each) in (int, float) and abs(each) < 10**9]
        self._texts = unique(each for each in constants if type(each) is str and each)

    def changed(self, value: Any) -> Any:
        for _ in range(self.chance.randint(1, _MOST_CHANGES)):
            value = self._once(value, 0)
        return value

    def _once(self, value: Any, depth: int) -> Any:
        kind, pick = type(value), self.chance.choice
        if kind in (int, float) and abs(value) < 10**15:
            return self._number(value)
        if kind is str:
            return self._text(value)[: max(len(value), _LONGEST)]
        if kind is bytes:
            return self._text(value.decode("latin-1"))[:_LONGEST].encode("latin-1", "replace")
        if kind is Source:
            return replace(value, text=pick(value.others or (value.text,)))
        if kind is Built:
            return replace(value, given=self._once(value.given, depth))
        if kind in (list, tuple, dict) and value and depth < _DEEPEST:
            return self._group(value, depth)
        return pick(USUAL.get(kind, [value]))

    def _number(self, value: float) -> float:
        kind, chance = type(value), self.chance
        other = chance.choice([each for each in (*USUAL[kind], *self._numbers) if type(each) in (int, kind)])
        near = (other, other, value + other, value - other, value * other, value + chance.choice((-1, 1)))
        drawn = round(chance.uniform(0, 10 ** chance.randint(1, 3)), 2)
        # A large number soon makes a call hang.
        fitting = [each for each in (*near, drawn) if abs(each) <= max(abs(value), abs(other), _LARGEST)]
        return kind(chance.choice(fitting))

    def _word(self) -> str:
        return self.chance.choice(self._texts if self._texts and self.chance.random() < 0.5 else _WORDS)

    def _text(self, text: str) -> str:
        chance = self.chance
        start, end = sorted(chance.randint(0, len(text)) for _ in range(2))
        if chance.random() < _SHARE_REDRAWN:
            redrawn = (chance.choice(_ALIKE.get(each, each)) for each in text[start:end])
            return text[:start] + "".join(redrawn) + text[end:]
        return chance.choice(
            [
                text[:start] + self._word() + text[start:],
                text[:start] + text[end:],
                text[:end] + text[start:],
                text + self._word() + chance.choice(_WORDS[:6]),
                text + self._word() + text,
                "".join(self._word() for _ in range(chance.randint(1, 6))),
            ]
        )

    def _group(self, group: Any, depth: int) -> Any:
        """Only a list changes its shape."""
        chance, copy = self.chance, dict(group) if isinstance(group, dict) else list(group)
        key = chance.choice(list(group) if isinstance(group, dict) else range(len(group)))
        changed = self._once(group[key], depth + 1)
        way = chance.choice(("set", "set", "add", "add", "repeat", "drop", "shuffle"))
        if not (type(group) is list and isinstance(copy, list)) or way == "set" or len(copy) >= _MOST_ITEMS:
            copy[key] = changed
        elif way == "drop":
            del copy[key]
        elif way == "shuffle":
            chance.shuffle(copy)
        else:
            copy.insert(chance.randint(0, len(copy)), changed if way == "add" else group[key])
        return type(group)(copy)
