"""What a small model does well: naming inputs, a small fix, and one narrow question about a result."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal

from patchwall_core.judging.questions import open_questions
from patchwall_core.privacy import scrub
from patchwall_core.text import counted, one_line
from patchwall_core.trace.behaviour import Difference
from patchwall_core.trace.generation import Question
from patchwall_worker.context import StageContext
from patchwall_worker.generation.prompts import Prompts
from patchwall_worker.model.messages import Message, code_blocks, size
from patchwall_worker.model.prompts import BYTES_PER_OUTPUT_TOKEN, Part, compose
from patchwall_worker.model.wall import OutOfTokens, Wall

_TOKENS_FOR_AN_INPUT, _TOKENS_AROUND_AN_ANSWER, _LONGEST_INPUT = 25, 8, 300
_CALL = re.compile(r"[\w$.]+\(.*\)")
_JUDGE = "You say what a correct function returns. Reply with one of the two results only."
_COMPARES = "You compare a change in behaviour with a claim. Reply with yes or no only."
Answer = Literal["yes", "no", "unclear"]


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


def ask_for_own_fix(context: StageContext, prompts: Prompts) -> str:
    """A model that cannot work out a result can often write the code that does. It runs in the sandbox."""
    config, old_code = context.trace.config.generate, "".join(prompts.brief.old_code.values())
    fits = 0 < size(old_code) <= config.output_tokens * BYTES_PER_OUTPUT_TOKEN
    if not (fits and config.own_fix and config.questions and context.trace.inputs.claim):
        return ""
    try:
        reply = Wall(context, "generate").ask(
            prompts.for_own_fix, label="own fix", output_tokens=config.output_tokens
        )
    except OutOfTokens:
        return ""
    return "".join(block.code for block in code_blocks(reply.text) if block.closed)


def ask_questions(context: StageContext) -> list[Question]:
    """One clear no settles the verdict, so it ends the questions."""
    wall, asked = Wall(context, "generate"), []
    for difference in open_questions(context.trace):
        try:
            answer = _is_called_for(wall, context.trace.inputs.claim or "", difference)
        except OutOfTokens:
            answer = "unclear"
        asked.append(Question(answer=answer, **difference.model_dump(include={"input", "base", "patched"})))
        if answer == "no":
            break
    return asked


def _is_called_for(wall: Wall, claim: str, difference: Difference) -> Answer:
    """A small model's single answer is near chance, so it takes agreeing answers to overturn a presumption.

    That is for the patch, unless the model's own fix keeps the base's result.
    """
    presumed: Answer = "no" if difference.own_fix_keeps else "yes"
    given = set[Answer]()
    for answer in _answers(wall, claim, difference):
        if answer == presumed:
            return "unclear" if presumed == "yes" and given else presumed
        if answer == "unclear":
            return answer
        given.add(answer)
    return given.pop()


def _answers(wall: Wall, claim: str, difference: Difference) -> Iterator[Answer]:
    """It picks one of the two results, unlabelled and in both orders: it favours the first or the old."""
    call, old, new = difference.input, difference.base, difference.patched
    label = f"question on {one_line(difference.function, 80)}"
    cap = _TOKENS_AROUND_AN_ANSWER + len(call) + max(len(old), len(new))
    for results in [(new, old), (old, new)]:
        reply = wall.ask(partial(_question, claim, call, results), label=label, output_tokens=cap)
        picked = _picked(reply.text, call, results)
        yield "yes" if picked == new else "no" if picked == old else "unclear"
    if difference.own_fix_keeps:
        request = scrub("", f"{call} gave {old}, and now gives {new}. Does the claim call for this change?")
        prompt = partial(compose, _COMPARES, [Part("Claim:", scrub("", claim))], request)
        reply = wall.ask(prompt, label=label, output_tokens=_TOKENS_AROUND_AN_ANSWER)
        word = "".join(re.findall(r"[a-z]+", reply.text.lower())[:1])
        yield "yes" if word == "yes" else "no" if word == "no" else "unclear"


def _question(claim: str, call: str, results: tuple[str, str], room: int) -> list[Message]:
    request = scrub("", f"Which is the right result of {call}: {results[0]} or {results[1]}?")
    return compose(_JUDGE, [Part("Claim:", scrub("", claim))], request, room)


def _picked(reply: str, call: str, results: tuple[str, str]) -> str | None:
    """The reply's first line is that result, or a sentence that gives it for the call."""
    line = re.sub(r"`|\*\*", "", reply).strip().partition("\n")[0]
    answer = re.sub(rf"^.*{re.escape(call)} (is|returns|should (be|return)):? ", "", line).replace('"', "'")
    matching = [each for each in results if each.replace('"', "'") in (answer, answer.removesuffix("."))]
    return matching[0] if len(matching) == 1 else None
