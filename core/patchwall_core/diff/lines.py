"""Finds the lines that two versions of a file share, in time close to linear."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

Pair = tuple[int, int]
_DEPTH = 6
_STEPS_PER_LINE = 30


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their ends. As for git, only a line feed ends one."""
    *ended, last = content.split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])


def shared_lines(old: list[bytes], new: list[bytes], depth: int = 0) -> Iterator[Pair]:
    """Rising pairs of indexes. Lines that are unique on both sides anchor the rest (patience diff)."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    yield from ((n, n) for n in range(head))
    if head + tail < shortest:
        middle = _middle(old[head : len(old) - tail], new[head : len(new) - tail], depth)
        yield from ((head + i, head + j) for i, j in middle)
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


def _middle(old: list[bytes], new: list[bytes], depth: int) -> Iterator[Pair]:
    anchors = _anchors(old, new) if depth < _DEPTH else []
    if not anchors:
        yield from _shortest_edit(old, new)
        return
    left = right = 0
    for i, j in [*anchors, (len(old), len(new))]:
        if i > left and j > right:
            between = shared_lines(old[left:i], new[right:j], depth + 1)
            yield from ((left + x, right + y) for x, y in between)
        if i < len(old):
            yield i, j
        left, right = i + 1, j + 1


def _anchors(old: list[bytes], new: list[bytes]) -> list[Pair]:
    """The longest run of unique lines that keeps its order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line] and line.strip()}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    ends: list[int] = []
    ranks = []
    for _, j in pairs:
        rank = bisect_left(ends, j)
        ends[rank : rank + 1] = [j]
        ranks.append(rank)
    run: list[Pair] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _shortest_edit(old: list[bytes], new: list[bytes]) -> list[Pair]:
    """Myers's search. When it would take too long, the two count as sharing nothing."""
    steps = 0 if set(old).isdisjoint(new) else _STEPS_PER_LINE * (len(old) + len(new))
    rounds = [{1: 0}]
    while steps > 0:
        before, reached = rounds[-1], {}
        for diagonal in range(1 - len(rounds), len(rounds), 2):
            start = x = _step(before, diagonal)[1]
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            if x >= len(old) and x - diagonal >= len(new):
                return _path(rounds, diagonal, x)
            reached[diagonal] = x
            steps -= 1 + x - start
        rounds.append(reached)
    return []


def _step(before: dict[int, int], diagonal: int) -> Pair:
    """The diagonal from which one edit leads furthest along this one, and how far."""
    inserted, deleted = before.get(diagonal + 1, -1), before.get(diagonal - 1, -2) + 1
    return (diagonal + 1, inserted) if inserted >= deleted else (diagonal - 1, deleted)


def _path(rounds: list[dict[int, int]], diagonal: int, x: int) -> list[Pair]:
    pairs: list[Pair] = []
    for before in reversed(rounds):
        origin, start = _step(before, diagonal)
        pairs += [(i, i - diagonal) for i in range(x - 1, start - 1, -1)]
        diagonal, x = origin, before[origin]
    return pairs[::-1]
