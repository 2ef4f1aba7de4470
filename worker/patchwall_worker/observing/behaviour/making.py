"""One run of some calls on one tree, outside the test runner and in a reset sandbox."""

import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import TypeAdapter

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee, Turn
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.runners.requests import BuildRequest

_RESULT, _LINES = TypeAdapter(CallResult), TypeAdapter(set[tuple[str, int]])
VARIES = CallResult("several values", is_plain=False)


class Made(NamedTuple):
    """By the calls' numbers."""

    results: dict[int, CallResult]
    lines: dict[int, set[tuple[str, int]]]


def make_calls(session: Session, tree: Tree, callees: Sequence[Callee], **how: bool) -> Made:
    secret, found = secrets.token_hex(8), Made({}, {})
    if not any(callee.calls for callee in callees):
        return found
    if not session.bench.build(tree, BuildRequest(lenient=True)).ok:
        session.completed = False
        return found
    turn = Turn(session.bench.project.inner(tree), **how)
    outcome = session.calling.run(session.shell(tree), turn, callees, secret)
    session.completed &= outcome.ok
    for line in outcome.report.decode(errors="replace").split("\n"):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            [event] = json.loads(line.partition(secret)[2])
            number, result = event["call"], _RESULT.validate_python(event)
            found.lines[number] = _LINES.validate_python(event.get("lines", ()))
            found.results[number] = result if found.results.get(number, result) == result else VARIES
    return found
