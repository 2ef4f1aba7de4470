"""Several calls in a row on one object. They show a change to what it remembers, however it holds that."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from patchwall_worker.languages.inputs import MOST_INPUTS, Input, Values
from patchwall_worker.languages.shrinking import parts

MOST_SEQUENCES, MOST_STEPS = 300, 20
_FEWEST_STEPS, _FEW_OWNERS, _VARIETIES = 5, 8, (2, 3, 3, 12)
Step = Callable[[Values], str | None]


def sequences(
    owners: Mapping[str, str], methods: Sequence[tuple[Step, Sequence[Input]]]
) -> Iterator[tuple[str, list[str], str]]:
    """Each has its object, its steps, and its guess at the types. `owners` are objects, with theirs."""
    chance, by_guess = random.Random(0), defaultdict[str, list[str]](list)
    for owner in owners:
        by_guess[owners[owner]].append(owner)
    objects = [[*own[:_FEW_OWNERS], *sorted(own, key=len)[:_FEW_OWNERS]] for own in by_guess.values()]
    steps = [(step, _pools(found)) for step, found in methods if found]
    is_guessed = any(owners.values()) or any(each.guess for _, found in methods for each in found)
    guesses = max(len(objects), *(len(pools) for _, pools in steps), 1) if steps and objects else 0
    for turn in range(MOST_SEQUENCES if guesses else 0):
        at, few, written = turn % guesses, defaultdict[str, list[str]](list), []
        # Each has its own mix of methods and variety of values: an even one seldom fills anything up.
        weights, variety = [chance.choice((1, 1, 4)) for _ in steps], chance.choice(_VARIETIES)
        for step, own in chance.choices(steps, weights, k=chance.randint(_FEWEST_STEPS, MOST_STEPS)):
            pools = own[at % len(own)].items()
            written.append(
                step({name: _met_before(pool, few[name], variety, chance) for name, pool in pools})
            )
        yield chance.choice(objects[at % len(objects)]), list(filter(None, written)), str(at) * is_guessed


def _met_before(pool: Mapping[str, Any], used: list[str], variety: int, chance: random.Random) -> Any:
    """Parameters of one name share a few values, so that one call meets what another has left."""
    fitting = [text for text in used if text in pool]
    if chance.randrange(variety) < len(fitting):
        return pool[chance.choice(fitting)]
    used.append(chance.choice(list(pool)))
    return pool[used[-1]]


def _pools(found: Sequence[Input]) -> list[dict[str, dict[str, Any]]]:
    """For each guess, the values of each parameter by their text."""
    by_guess = defaultdict[str, dict[str, dict[str, Any]]](dict)
    for each in found:
        own = by_guess[each.guess]
        for name, value in each.values.items():
            own.setdefault(name, {})[repr(value)] = value
    return list(by_guess.values())


def crossed(
    steps: list[str], others: list[str], vary: Callable[[str], str], chance: random.Random
) -> list[str]:
    """With a stretch of its own steps, or of the others, varied and put in at some place."""
    lender, start = chance.choice((steps, others)), chance.randint(0, len(steps))
    lent = lender[chance.randrange(len(lender)) :][: chance.randint(1, _FEWEST_STEPS)]
    lent = [vary(each) if chance.random() < 0.5 else each for each in lent]
    return [*steps[:start], *lent, *steps[start + chance.randrange(3) :]][-2 * MOST_STEPS :]


def shorter(steps: list[str]) -> Iterator[list[str]]:
    chance = random.Random(0)
    yield from filter(None, islice(parts(steps), MOST_INPUTS))
    for _ in range(MOST_INPUTS):
        yield [each for each in steps if chance.random() < 0.6] or steps
