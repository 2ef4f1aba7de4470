"""Follows a test from one run to another, when its id may have shifted, varied or moved."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from patchwall_core.results import TestId, TestResult

Results = Mapping[str, TestResult]


def follow(
    ours: Results, theirs: Results, identify: Callable[[str], TestId], *, moves: bool = False
) -> dict[str, str]:
    """For each of our ids that has one, the id of the same test among theirs."""
    found = {i: i for i, result in ours.items() if i in theirs and theirs[i].parameters == result.parameters}
    if len(found) in (len(ours), len(theirs)):
        return found
    left = [{i: identify(i) for i in side if i not in found} for side in (ours, theirs)]
    likenesses: list[Callable[[TestId, TestResult], Hashable]] = [
        lambda test, result: result.parameters and (test.function, result.parameters),
        lambda test, _: test.text,
        lambda test, _: test.case and test.function,
    ]
    if moves:
        likenesses += [lambda test, _: (test.name, test.case), lambda test, _: test.name]
    for likeness in likenesses:
        mine, others = (
            _grouped(ids.values(), side, likeness) for ids, side in zip(left, (ours, theirs), strict=True)
        )
        for key, ids in mine.items():
            # With fewer on their side, some are lost, and nothing says which.
            for one, other in (
                zip(ids, others[key], strict=False) if key and len(ids) <= len(others[key]) else ()
            ):
                found[one] = other
                del left[0][one], left[1][other]
    return found


def _grouped(
    tests: Iterable[TestId], results: Results, likeness: Callable[[TestId, TestResult], Hashable]
) -> defaultdict[Hashable, list[str]]:
    groups = defaultdict[Hashable, list[str]](list)
    for test in tests:
        groups[likeness(test, results[test.text])].append(test.text)
    return groups
