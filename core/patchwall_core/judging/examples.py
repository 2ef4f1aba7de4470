"""What the claim's own examples say of a patch. The base shows which of the stated results is the fault."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from patchwall_core.judging.observations import ExampleFacts, Observations
from patchwall_core.judging.printed import changes_as_stated
from patchwall_core.judging.proof import wanted_edits
from patchwall_core.judging.stated import Stated, StepResult
from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import TestRecord, TestStatus

Standing = Literal["met", "unmet", "persists", "doubtful", "holds", "unchecked"]
"""An error `persists` if the claim shows it with no label. A `doubtful` step lets no other verify."""
MOST_LISTED = 20
_STATUSES: dict[Standing, tuple[TestStatus, TestStatus]] = {
    "unmet": ("failed", "failed"),
    "met": ("failed", "passed"),
    "doubtful": ("skipped", "skipped"),
    "unchecked": ("skipped", "skipped"),
    "holds": ("passed", "passed"),
}
_UNDEFINED = {"NameError", "ReferenceError"}
_SLIPS = {"AttributeError", "TypeError", "LookupError", "ImportError"}
_COMPLAINS = re.compile(r"\b(error|fatal|invalid|cannot|unknown|unrecognized|unexpected)\b", re.I)
_OPPOSITE = {"true": "false", "false": "true"}


class _Weighed(NamedTuple):
    example: ExampleFacts
    standing: Standing
    why: str = ""


def example_records(seen: Observations) -> tuple[TestRecord, ...]:
    written = [_weigh(example, seen) for example in seen.examples if not example.is_found]
    weighed = _together(written + _as_one([_weigh(each, seen) for each in seen.examples if each.is_found]))
    listed = [w for w in weighed if w.standing not in ("holds", "unchecked") or w.example.states_something]
    listed += [w for w in weighed if w.example.is_found and w not in listed]
    # The claim names an error that no step raises, so the step that came nearest stands for them all.
    listed = listed or [w for w in weighed if w.standing == "unchecked"][:1] or weighed[-1:]
    listed.sort(key=lambda w: list(_STATUSES).index(w.standing))
    names, records = Counter[str](), []
    for example, standing, why in listed[:MOST_LISTED]:
        names[name := one_line(redact_secrets(example.code), 120)] += 1
        base, patched = _STATUSES[standing]
        records.append(
            TestRecord(
                id=name if names[name] == 1 else f"{name} ({names[name]})",
                origin="claim",
                base=base,
                patched=patched,
                evidence="strong" if standing == "met" else None,
                message=" ".join(filter(None, (_results(example), why))),
            )
        )
    return tuple(records)


def may_decide(seen: Observations) -> bool:
    """Whether the examples are worth their second run."""
    return any(_compare(example, seen).standing in ("met", "unmet", "persists") for example in seen.examples)


def _results(example: ExampleFacts) -> str:
    if not (example.base and example.patched):
        return ""
    before, after = example.base[0], example.patched[0]
    if before.is_like(after):
        return f"It {before} with and without the patch."
    return f"It {before} on the base, and {after} with the patch."


def _as_one(found: Sequence[_Weighed]) -> list[_Weighed]:
    """The most telling of the calls that were found for a traceback.

    None blames the patch, since the writer's input may have been another.
    """

    def only(example: ExampleFacts, standing: Standing, why: str = "") -> list[_Weighed]:
        origin = "The claim has no such call, which was found for its traceback."
        return [_Weighed(example, standing, f"{origin} {why}".strip())]

    raising = [w for w in found if not w.example.base or _shows_a_named_error(w.example)]
    others = [w.example for w in found if w not in raising]
    if not raising:
        return []
    if failing := [w for w in raising if w.standing != "met"]:
        worst = min(failing, key=lambda w: not _raises(w))
        return only(worst.example, "unchecked", worst.why)
    for other in others:
        if not (other.patched and other.base[0].is_like(other.patched[0])):
            return only(other, "unchecked", "It had no such fault, and has changed.")
    if not all(map(_gives_a_goal, raising)):
        return only(
            raising[0].example, "unchecked", "The claim does not name one result that it should give."
        )
    if all(other.base[0].errors for other in others):
        return only(raising[0].example, "unchecked", "No call works on the base, so none shows what is kept.")
    return only(raising[0].example, "met")


def _shows_a_named_error(example: ExampleFacts) -> bool:
    return any(example.base[0].gives(each) for each in example.stated if each.mood == "named")


def _gives_a_goal(weighed: _Weighed) -> bool:
    example = weighed.example
    before, after = example.base[0], example.patched[0]
    goals = [] if after.is_accident else example.own_statements
    return any(after.gives(each, rounded=True) and not before.gives(each) for each in goals)


def _together(weighed: Sequence[_Weighed]) -> list[_Weighed]:
    """One step's standing can depend on the others'."""
    met = {w.example.code for w in weighed if w.standing == "met"}
    # A claim shows a call twice, with what it gives and with what it should give.
    kept = [w for w in weighed if w.standing in ("met", "unmet") or w.example.code not in met or _raises(w)]
    is_about_a_value = any(_is_marked(w) for w in kept if w.standing not in ("holds", "persists"))
    for at, each in enumerate(kept):
        if each.standing == "persists" and is_about_a_value:
            kept[at] = _Weighed(
                each.example, "doubtful", "The claim may show this error as the right result."
            )
        elif each.standing == "persists":
            kept[at] = each._replace(standing="unmet")
    if any(w.standing == "doubtful" for w in kept):
        why = "It does not count, since another example is in doubt."
        return [_Weighed(w.example, "unchecked", why) if w.standing == "met" else w for w in kept]
    return kept


def _raises(weighed: _Weighed) -> bool:
    return any(result.errors for result in weighed.example.patched)


def _is_marked(weighed: _Weighed) -> bool:
    example = weighed.example
    has_value = bool(example.base) and not example.base[0].errors
    return has_value and (weighed.standing == "met" or any(s.mood != "shown" for s in example.own_statements))


def _weigh(example: ExampleFacts, seen: Observations) -> _Weighed:
    found = _compare(example, seen)
    if found.standing not in ("met", "unmet", "persists"):
        return found
    if example.repeats_an_error and not example.states_something:
        return _Weighed(example, "holds")
    for runs in (example.base, example.patched):
        if len(runs) < 2 or not runs[0].is_like(runs[1]):
            return _Weighed(example, "doubtful", "It does not give the same result in a second run.")
    if not example.patched[0].uses_project:
        return _Weighed(example, "unchecked", "It does not load the project's code.")
    if found.standing == "met" and (flaw := _flaw(example, seen)):
        return _Weighed(example, "unchecked", flaw)
    return found


def _flaw(example: ExampleFacts, seen: Observations) -> str:
    """The submitter writes the claim, so an example proves nothing unless the edit is why it now works."""
    if example.pries:
        return f"It cannot verify a patch, since the claim's code uses `{one_line(example.pries, 40)}`."
    if example.reach and example.reach.reads_patch:
        return "It cannot verify a patch, since it reads a file that the patch changes."
    wanted, reached = wanted_edits(seen), example.reach.seen if example.reach else frozenset()
    if not wanted & reached:
        return "It is not seen to reach an edit."
    # As with tests, a new name must not vouch for an edit of old code that it has nothing to do with.
    so_far = seen.examples[: seen.examples.index(example)]
    is_new = example.base[0].is_own_error or any(map(_needs_the_patch, so_far))
    if is_new and (missed := [edit for edit in wanted - reached if not edit.adds]):
        return f"It uses something new, and does not reach the edit at {min(edit.place for edit in missed)}."
    return ""


def _needs_the_patch(step: ExampleFacts) -> bool:
    return bool(step.base and step.patched) and step.base[0].is_own_error and not step.patched[0].is_own_error


def _compare(example: ExampleFacts, seen: Observations) -> _Weighed:
    if not example.base:
        return _Weighed(example, "unchecked", f"On the base {example.obstacle}.")
    before = example.base[0]
    faults = [s for s in example.stated if s.mood != "wanted" and before.gives(s)]
    if any(s.mood == "wanted" and s.error and before.gives(s) for s in example.stated):
        faults = []
    if not example.patched:
        return _Weighed(example, "doubtful", f"With the patch {example.obstacle}.")
    after = example.patched[0]
    cannot_run = (after.is_own_error and before.is_own_error) or (before.lacking and not before.is_own_error)
    if (after.lacking and before.errors) or (cannot_run and not faults):
        is_new_trouble = bool(faults) and not before.is_like(after)
        return _Weighed(example, "doubtful" if is_new_trouble else "unchecked", "It cannot run here.")
    # The error on the base may have kept the step from a name that the claim never defines.
    if before.errors and after.is_own_error and not before.is_own_error and _UNDEFINED & {*after.errors}:
        return _Weighed(example, "doubtful", "It cannot run here.")
    reaches = bool(example.reach and example.reach.seen & wanted_edits(seen))
    standing, why = _against_goals(example, faults, reaches) or _without_goal(example, faults)
    if standing == "unmet" and example.lacks_context and not any(fault.error for fault in faults):
        return _Weighed(example, "doubtful", "An earlier line of its example cannot run here.")
    return _Weighed(example, standing, why)


def _against_goals(example: ExampleFacts, faults: list[Stated], reaches: bool) -> tuple[Standing, str] | None:
    """None if the claim states no result that the base does not give."""
    before, after = example.base[0], example.patched[0]
    stated = [s for s in example.own_statements if s.mood != "wrong" and (s.text or s.error)]
    if kept := [s for s in stated if s.mood == "wanted" and before.gives(s, rounded=not faults)]:
        if any(after.gives(s, rounded=True) for s in kept):
            return ("met", "") if any(after.gives(s) and not before.gives(s) for s in kept) else ("holds", "")
        return "doubtful", f"The claim states {kept[0]}."
    if not (goals := [s for s in stated if not before.gives(s)]):
        return None
    met = [goal for goal in goals if after.gives(goal, rounded=not before.gives(goal, rounded=True))]
    met += [goal for goal in goals if faults and after.is_but_for_its_order(goal, before)]
    if met and example.is_command and not any(_prints_only(goal, example, faults) for goal in met):
        return "doubtful", "Its output or its status also changes in a way that the claim does not state."
    if met:
        rivals = [goal for goal in goals if goal not in met and goal.mood != "hint"]
        shows_fault = faults or any(before.gives(rival, rounded=True) for rival in rivals)
        if rivals and not shows_fault and all(goal.mood in ("either", "shown") for goal in met):
            return (
                "doubtful",
                f"The claim also states {rivals[0]}, and the base does not show which is right.",
            )
        return "met", ""
    is_same, crashed = before.is_like(after), bool(before.errors) and not before.is_own_error
    # Only the stated fault shows that a command has all that it had on the writer's machine.
    if example.is_command and is_same and faults:
        return "unmet", f"The claim states {goals[0]}."
    # How a changed result should hold a part is a matter of reading.
    for goal in (goal for goal in goals if not example.is_command and (is_same or not goal.is_part)):
        is_clear = {
            "wanted": goal.is_literal or bool(goal.error) or (is_same and bool(faults)),
            "either": bool(faults) and (goal.is_literal or is_same),
            "hint": goal.is_literal and crashed and after.is_empty,
            "shown": goal.is_literal and (crashed or (reaches and (is_same or before.is_own_error))),
        }
        is_rough = not faults and after.gives(goal, rounded=True)
        if is_clear.get(goal.mood) and not is_rough and (is_same or not after.resembles(goal)):
            return "unmet", f"The claim states {goal}."
    if is_same:
        return None if faults else ("unchecked", f"The claim states {goals[0]}, which neither tree gives.")
    return "doubtful", f"The claim states {goals[0]}, which cannot be compared with that."


def _prints_only(goal: Stated, example: ExampleFacts, faults: list[Stated]) -> bool:
    before, after = example.base[0], example.patched[0]
    if goal.error:
        return True
    is_worse = (after.exit_status and not before.exit_status) or any(map(after.gives, faults))
    shown = "\n".join(fault.text for fault in faults if not fault.error)
    return not is_worse and (goal.is_part or changes_as_stated(before.text, after.text, goal.text, shown))


def _without_goal(example: ExampleFacts, faults: list[Stated]) -> tuple[Standing, str]:
    before, after = example.base[0], example.patched[0]
    if example.asserts and before.errors:
        return ("unmet", "") if after.errors else ("met", "")
    # Another error may be the claim's very point, but not a slip in place of a crash.
    slips = after.is_accident and before.errors and not before.is_like(after) and _SLIPS & {*after.errors}
    if faults and after.in_project and (slips or _UNDEFINED & {*after.errors}):
        return "unmet", ""
    if after.errors and not (before.is_like(after) or any(f.text and after.gives(f) for f in faults)):
        return "doubtful", "The claim does not state that error."
    is_wrong = any(fault.mood == "wrong" for fault in faults)
    if before.errors:
        return _after_an_error(example, faults)
    if before.is_like(after):
        return ("unmet", "The claim says that this is wrong.") if is_wrong else ("holds", "")
    if is_wrong and before.exit_status and not after.exit_status and _COMPLAINS.search(before.text):
        complaints = (line.rpartition(": ")[2] for fault in faults for line in fault.telling or ())
        return (
            ("doubtful", "It still prints that.") if any(c in after.text for c in complaints) else ("met", "")
        )
    if is_wrong and _OPPOSITE.get((before.value or before.text).strip().lower()):
        return ("met", "") if after.gives(Stated("wanted", _flipped(before))) else ("doubtful", "")
    standing: Standing = "doubtful" if faults and not is_wrong else "unchecked"
    return standing, "The claim does not say what it should give."


def _flipped(result: StepResult) -> str:
    return _OPPOSITE[(result.value or result.text).strip().lower()]


def _after_an_error(example: ExampleFacts, faults: list[Stated]) -> tuple[Standing, str]:
    after = example.patched[0]
    if not faults:
        return "unchecked", "The claim does not state that error."
    if after.errors:
        is_labelled = any(fault.mood in ("wrong", "either") for fault in faults)
        return "unmet" if is_labelled else "persists", ""
    if after.exit_status:
        return "doubtful", f"It still ends with the status {after.exit_status}."
    wants_a_value = any(s.mood == "wanted" and not (s.text or s.error) for s in example.stated)
    if wants_a_value and after.is_empty:
        return "doubtful", "The claim describes a result, and there is none."
    return "met", ""
