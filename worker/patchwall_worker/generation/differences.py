"""Two things that a small model does well: naming inputs, and one narrow question about a changed result."""

import re
from functools import partial
from typing import Literal

from patchwall_core.judging.questions import open_questions
from patchwall_core.privacy import scrub
from patchwall_core.text import counted, one_line
from patchwall_core.trace.behaviour import Difference
from patchwall_core.trace.generation import Question
from patchwall_worker.context import StageContext
from patchwall_worker.generation.prompts import Prompts
from patchwall_worker.model.messages import Message
from patchwall_worker.model.prompts import Part, compose
from patchwall_worker.model.wall import OutOfTokens, Wall

_TOKENS_FOR_AN_INPUT, _TOKENS_FOR_AN_ANSWER, _LONGEST_INPUT = 25, 8, 300
_CALL = re.compile(r"[\w$.]+\(.*\)")
_JUDGE = "You check a change to a function. Reply with one word: yes or no."


def ask_for_inputs(context: StageContext, prompts: Prompts) -> tuple[str, ...]:
    """Nothing of the reply is ever run: only the literals in it become arguments."""
    wanted = context.trace.config.generate.inputs
    try:
        reply = Wall(context, "generate").ask(
            partial(prompts.for_inputs, counted(wanted, "call")),
            label="inputs",
            output_tokens=wanted * _TOKENS_FOR_AN_INPUT,
        )
    except OutOfTokens:
        return ()
    found = (_CALL.search(line[:_LONGEST_INPUT]) for line in reply.text.split("\n"))
    return tuple(dict.fromkeys(call[0] for call in found if call))[:wanted]


def ask_questions(context: StageContext) -> list[Question]:
    """One clear no settles the verdict, so it ends the questions."""
    wall, asked = Wall(context, "generate"), []
    for difference in open_questions(context.trace):
        prompt = partial(_question, context.trace.inputs.claim or "", difference)
        try:
            label = f"question on {one_line(difference.function, 80)}"
            answer = _answer(wall.ask(prompt, label=label, output_tokens=_TOKENS_FOR_AN_ANSWER).text)
        except OutOfTokens:
            answer = "unclear"
        asked.append(Question(answer=answer, **difference.model_dump(include={"input", "base", "patched"})))
        if answer == "no":
            break
    return asked


def _question(claim: str, difference: Difference, room: int) -> list[Message]:
    change = f"Call: {difference.input}\nBefore: {difference.base}\nAfter: {difference.patched}"
    parts = [Part("Claim:", scrub("", claim)), Part("One result has changed.", scrub("", change))]
    return compose(_JUDGE, parts, "Does the claim call for this?", room)


def _answer(reply: str) -> Literal["yes", "no", "unclear"]:
    word = re.match(r"\W*(yes|no)\b(?! [a-z])", reply.lower())
    return "unclear" if not word else "yes" if word[1] == "yes" else "no"
