"""A comparison or a combination as plain lines, for a terminal or an agent."""

from collections.abc import Iterator

from patchwall_core.piles.records import Pile, Ranking
from patchwall_core.text import counted, one_line, short_name


def lines_of(pile: Pile) -> Iterator[str]:
    for task in pile.tasks or ():
        yield from _task(task)
    if pile.accepted:
        yield f"These pass together on {(pile.head or '')[:10]}:"
        yield from (f"  {patch_id}" for patch_id in pile.accepted)
    if pile.left_out:
        yield "Left out:"
        for each in pile.left_out:
            yield f"  {each.id}  {short_name(each.name, 60)}  {each.reason}: {one_line(each.why, 600)}"
    cost = f" It took {counted(pile.test_runs, 'test run')}." if pile.state == "done" else ""
    noun = "comparison" if pile.kind == "compare" else "combination"
    state = {"error": "has failed", "completed": "is complete"}.get(pile.outcome or "")
    yield f"The {noun} {pile.id} {state or f'is {pile.outcome or pile.state}'}."
    yield one_line(pile.summary, 1000) + cost


def _task(task: Ranking) -> Iterator[str]:
    yield f"Task {one_line(task.task, 100)}" + ("" if task.complete else " (by verdicts alone, so far)")
    number = 0
    for place in task.ranked:
        number += not place.duplicate_of
        mark = "   =" if place.duplicate_of else f"{number:3}."
        yield f"{mark} {place.id}  {short_name(place.name, 60)}  {place.outcome}"
        yield f"     {one_line(place.why, 800)}"
    yield ""
