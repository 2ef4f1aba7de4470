"""Differences in behaviour that a model was asked about, or is yet to be."""

from collections.abc import Sequence

from patchwall_core.privacy import is_private
from patchwall_core.trace import Trace
from patchwall_core.trace.behaviour import Behaviour, Difference
from patchwall_core.trace.generation import Question


def uncalled_for(behaviour: Behaviour | None, questions: Sequence[Question]) -> list[Difference]:
    denied = {_subject(question) for question in questions if question.answer == "no"}
    return [each for each in (behaviour.differences if behaviour else ()) if _subject(each) in denied]


def open_questions(trace: Trace) -> list[Difference]:
    """Those in an edit that evidence reaches. Any other certain difference holds the patch back already."""
    generation, behaviour, config = trace.generation, trace.behaviour, trace.config
    if not (generation and behaviour and trace.inputs.claim and config.behaviour.gate):
        return []
    if trace.inputs.refactoring or uncalled_for(behaviour, generation.questions):
        return []
    asked = set(map(_subject, generation.questions))
    due = [
        each for each in behaviour.differences if each.certain and each.tested and _subject(each) not in asked
    ]
    # Where two independent fixes both change a result, the claim calls for a change.
    due = [each for each in due if each.own_fix_keeps is not False]
    visible = [each for each in due if not (each.private or is_private(each.file, config.review.private))]
    visible = [each for each in visible if each.base != each.patched]  # Long results are cut.
    return visible[: max(config.generate.questions - len(asked), 0)]


def _subject(each: Difference | Question) -> tuple[str, str, str]:
    return each.input, each.base, each.patched
