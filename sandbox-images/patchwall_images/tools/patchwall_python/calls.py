"""Makes calls outside the test runner, each function's in a process of its own, and reports the results."""

from __future__ import annotations

import base64
import contextlib
import importlib
import json
import os
import signal
import sys
import time
import traceback
from types import CoroutineType, FrameType, ModuleType
from typing import Any

from . import places
from .channel import Channel
from .imports import open_tree
from .spelling import Spelling, capped, is_raised, message_of

CALL_SECONDS, ENOUGH_SECONDS, FUNCTION_SECONDS, MOST_LINES = 0.3, 0.5, 4, 1000


def evaluate(code: str, module: ModuleType, pickles: dict[str, str], **more: object) -> Any:
    """Each call gets its own copy of an object that the tests made."""
    compiled, names = compile(code, "<call>", "eval"), {**vars(module), **more}
    for name in compiled.co_names:
        if name in pickles:
            names[name] = importlib.import_module("pickle").loads(base64.b64decode(pickles[name]))
        elif name in ("datetime", "decimal"):
            names[name] = importlib.import_module(name)
    return eval(compiled, names)


def fields_of(holder: object) -> dict[str, str]:
    """Its public attributes that hold plain data."""
    found = {}
    for name, value in sorted(getattr(holder, "__dict__", {}).items()):
        spelling = Spelling(uses_up=False)
        with contextlib.suppress(Exception):
            if not name.startswith("_") and (text := spelling.of(value)) and spelling.is_plain:
                found[name] = text
    # The time of a change would make every call vary.
    return {name: text for name, text in found.items() if "datetime." not in text and "UUID(" not in text}


def in_sequence(owner: str, steps: str, module: ModuleType) -> dict[str, Any] | None:
    """What each step gives."""
    try:
        holder = evaluate(owner, module, {})
    except Exception:
        return None
    spelling, results, stumbles = Spelling(), [], False
    for step in steps.split("\n"):
        try:
            result = settled(evaluate(step, module, {}, it=holder))
            results.append("it" if result is holder else spelling.of(result))
        except BaseException as error:
            stumbles |= failure(error)["is_accident"]
            results.append("an error")
    return {
        "value": capped(", ".join(results)),
        "is_plain": spelling.is_plain,
        "form": spelling.form,
        "is_accident": stumbles,
    }


def settled(result: Any) -> Any:
    return importlib.import_module("asyncio").run(result) if isinstance(result, CoroutineType) else result


def failure(error: BaseException) -> dict[str, Any]:
    return {
        "errors": [kind.__name__ for kind in type(error).__mro__[:-1]],
        "is_accident": isinstance(error, AssertionError) or not is_raised(error, places.WORK),
    }


def explained(error: BaseException) -> dict[str, str]:
    names = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    return {
        "message": capped(message_of(error)),
        "raised_in": [*filter(str.isidentifier, names)][-1],
    }


def outcome(
    owner: str, name: str, given: str, module: ModuleType, order: dict[str, Any]
) -> dict[str, Any] | None:
    """None if the function or its arguments cannot be had."""
    if name == "__steps__":
        return in_sequence(owner, given, module)
    try:
        holder = evaluate(owner, module, order["objects"]) if owner else module
        function = getattr(holder, name)
        positional, named = evaluate(f"(lambda *a, **k: (a, k))({given})", module, order["objects"])
        arguments = (*positional, *named.values())
        before = Spelling(uses_up=False).of(arguments)
    except Exception:
        return None
    spelling, changes = Spelling(), Spelling(uses_up=False)
    stored = fields_of(holder) if order["sees_state"] and not isinstance(holder, (type, ModuleType)) else {}
    try:
        result = function(*positional, **named)
        if name == "__setattr__":
            result = getattr(holder, positional[0])
        value, after = spelling.of(settled(result)), changes.of(arguments)
    except BaseException as error:
        return {**failure(error), **(explained(error) if order["explains"] else {})}
    changed = "" if after == before else f", with the arguments changed to {after}"
    is_plain = spelling.is_plain and (changes.is_plain or not changed)
    for key, now in fields_of(holder).items() if stored else ():
        changed += f", with .{key} = {now}" if stored.get(key, now) != now else ""
    return {"value": capped(value + changed), "is_plain": is_plain, "form": spelling.form * (not changed)}


def call_all(module: ModuleType, calls: list[tuple[int, list[str]]], order: dict[str, Any]) -> None:
    send, files = Channel(order["secret"]).send, {os.path.abspath(path): path for path in order["coverage"]}
    ran: set[tuple[str, int]] = set()
    number = 0

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename in files:
            ran.add((files[frame.f_code.co_filename], frame.f_lineno or 0))
            return on_line
        return None

    def give_up(cause: int, _: object) -> None:
        send({"call": number, "hangs": True})
        os._exit(cause == signal.SIGALRM)  # That may be the load's doing, so the run is not complete.

    # It counts the processor's time, so that a busy machine makes no call hang.
    signal.signal(signal.SIGPROF, give_up)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(FUNCTION_SECONDS)
    sys.settrace(on_line if files else None)
    for number, parts in calls:
        if order["may_stop"] and time.process_time() > ENOUGH_SECONDS:
            break  # The likeliest inputs come first.
        ran.clear()
        signal.setitimer(signal.ITIMER_PROF, CALL_SECONDS)
        result = outcome(parts[0], parts[1], parts[2], module, order)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if result is not None:
            send({"call": number, **result, "lines": sorted(ran)[:MOST_LINES]})


def main() -> None:
    order, leave = json.load(sys.stdin), os._exit
    sys.dont_write_bytecode = True
    if order["under_test"]:
        os.environ.update(PYTEST_CURRENT_TEST="test", PYTEST_VERSION="8")
        for runner in ("unittest", "pytest"):
            with contextlib.suppress(ImportError):
                importlib.import_module(runner)
    open_tree(*order["tree"])
    sys.argv[:] = ["pytest" if order["under_test"] else "calls.py"]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    is_late = False
    for name, calls in (each for each in order["functions"] if each[1]):
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit):
            continue
        if not (child := os.fork()):
            try:
                call_all(module, calls, order)
            finally:
                leave(0)
        is_late |= os.waitpid(child, 0)[1] == 1 << 8
    leave(is_late)
