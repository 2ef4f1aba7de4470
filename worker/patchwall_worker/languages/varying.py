"""Further inputs of a function, each several random changes away from a known one."""

from collections.abc import Container, Sequence
from itertools import zip_longest
from typing import Any

from patchwall_worker.languages.inputs import (
    NO_VALUE,
    Input,
    Parameter,
    Values,
    may_vary,
    usable,
    without_defaults,
)
from patchwall_worker.languages.mutating import Mutator
from patchwall_worker.languages.samples import USUAL

_SHARE_CHANGED, _SHARE_COPIED, _MOST_RECORDED = 0.5, 0.15, 8


class Variation:
    def __init__(
        self,
        parameters: Sequence[Parameter],
        constants: Sequence[Any],
        recorded: Sequence[Values],
        named: Container[str],
    ) -> None:
        self.mutator, self._parameters = Mutator(usable(constants), named), parameters
        self._recorded = {repr(value) for call in recorded for value in call.values()}
        self._given = {
            each.name: [
                *[call[each.name] for call in recorded if each.name in call][-_MOST_RECORDED:],
                *[each.default] * (each.default is not NO_VALUE),
            ]
            for each in parameters
        }

    def further(self, known: Sequence[Input], count: int) -> list[Input]:
        """The guesses take turns, so that each has been tried wherever time runs out."""
        by_guess: dict[str, list[Input]] = {}
        for each in known:
            by_guess.setdefault(each.guess, []).append(each)
        parents = (self.mutator.chance.choices(own, k=count // len(by_guess)) for own in by_guess.values())
        return [Input(self.of(each.values), each.guess) for turn in zip_longest(*parents) for each in turn]

    def of(self, known: Values) -> Values:
        chance, values = self.mutator.chance, dict(known)
        self.mutator.meet(list(known.values()))
        own = [
            each for each in self._parameters if each.name in known or each.samples or self._given[each.name]
        ]
        for each in [p for p in own if chance.random() < _SHARE_CHANGED] or chance.sample(own, len(own[:1])):
            # Two arguments of one type often matter only where they are nearly equal.
            twins = [
                values[p.name] for p in own if p.name in values and p is not each and _are_twins(p, each)
            ]
            if twins and chance.random() < _SHARE_COPIED:
                values[each.name] = chance.choice(twins)
                if chance.random() < 0.5:
                    continue
            values[each.name] = self._changed(each, values.get(each.name, NO_VALUE))
        return without_defaults(self._parameters, values)

    def _changed(self, parameter: Parameter, value: Any) -> Any:
        chance, given, samples = self.mutator.chance, self._given[parameter.name], parameter.samples or ()
        # What a test gave to a closed type does not show which of its parts must stay.
        is_fixed = parameter.is_closed and (
            type(value) in USUAL or value in given or repr(value) in self._recorded
        )
        if (value is NO_VALUE or is_fixed) and (known := [*given, *samples]):
            value = chance.choice(known)
            if not may_vary(parameter, value):
                return value
        if parameter.is_closed:
            return self.mutator.changed(value, [each for each in samples if type(each) not in USUAL])
        return self.mutator.changed(value, [*given, *samples], is_loose=parameter.is_loose)


def _are_twins(one: Parameter, other: Parameter) -> bool:
    is_typed_alike = (
        bool(one.samples) and one.samples == other.samples and not (one.is_closed or other.is_closed)
    )
    return is_typed_alike or (one.is_loose and other.is_loose)
