"""Compares calls on both trees. Most differences are intended, so one alone blames nobody."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from patchwall_core.judging.observations import Edit
from patchwall_core.privacy import is_private
from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.text import inert
from patchwall_core.trace.behaviour import Behaviour, Difference
from patchwall_core.trace.verdict import Attention

MOST_DIFFERENCES, _MOST_SUGGESTED = 10, 3
_LONGEST, _MANY_CALLS = 160, 10
_NEARLY_ALL = 0.8
_NOTHING = ("None", "null", "undefined")


@dataclass(frozen=True)
class CallResult:
    value: str = ""
    """Spelt alike for equal values, and followed by the arguments if the call changed them."""
    is_plain: bool = True
    """It holds no object, whose printed form may change while its behaviour does not."""
    errors: tuple[str, ...] = ()
    """The class of what it raised, then that class's ancestors."""
    is_accident: bool = False
    """It stumbled over its input: no `raise` of the project's made the error, or the value is no number."""
    hangs: bool = False
    form: str = ""
    """If all its objects are records, their names and those of their fields."""
    message: str = ""
    raised_in: str = ""
    """The innermost function with a name. Only a search for a claim's traceback asks for these two."""

    def __str__(self) -> str:
        return f"raises {safe(self.errors[0])}" if self.errors else safe(self.value)

    def differs_from(self, old: "CallResult") -> bool:
        """An error of a narrower class is still caught by whoever caught the old one."""
        return (
            old.errors[0] not in self.errors if old.errors else bool(self.errors) or self.value != old.value
        )


@dataclass(frozen=True)
class CallFacts:
    """A result is None if the call could not be made."""

    code: str
    base: CallResult | None
    patched: CallResult | None
    base_again: CallResult | None
    """With other hashes, and with the signs of a test runner."""
    under_test: CallResult | None = None
    """With the patch and those signs, if both results with the patch are steady."""
    edits: frozenset[Edit] = frozenset()
    """Those that it runs with the patch."""
    guess: str = ""
    """The types of the arguments for which nothing shows a type."""
    test: str = ""
    is_borrowed: bool = False
    """It takes an object that a test has made."""
    is_suggested: bool = False
    """A model has named its input."""
    lines: frozenset[tuple[str, int]] = frozenset()
    """Those of the edited files that it runs with the patch."""
    own_fix: CallResult | None = None
    """With a model's fix in place of the patch."""

    @property
    def own_fix_keeps(self) -> bool | None:
        fix = self.own_fix
        return (
            not fix.differs_from(self.base)
            if fix and self.base and not (fix.is_accident or fix.hangs)
            else None
        )

    @property
    def hangs(self) -> bool:
        return any(result and result.hangs for result in (self.base, self.patched, self.base_again))


@dataclass(frozen=True)
class FunctionFacts:
    name: str
    path: str
    lines: range
    calls: tuple[CallFacts, ...] = ()
    is_public: bool = True
    is_edited: bool = True
    """False for a caller of an edited function."""
    near_private_files: bool = False
    is_sequence: bool = False
    """It is a class, and its calls are several in a row. Only what no single call shows is told of it."""
    may_speak_for_callers: bool = False
    """False if the patch edits a caller too, or is a refactoring. Its result may then take another form."""


@dataclass(frozen=True)
class _Compared:
    call: CallFacts
    base: CallResult
    patched: CallResult

    @property
    def hides(self) -> bool:
        other = self.call.under_test
        return other is not None and not other.hangs and other != self.patched

    @property
    def differs(self) -> bool:
        return self.hides or self.patched.differs_from(self.base)


def behaviour_of(
    functions: Sequence[FunctionFacts], unproven: Collection[str] | None, *, completed: bool
) -> Behaviour:
    """`unproven` holds the marks of the edits that no evidence reaches. None stands for all."""
    same, unreached, unchecked, differences, count = list[str](), [], [], list[Difference](), 0
    for function in functions:
        steady = (call for call in function.calls if call.base and call.base_again and not call.hangs)
        varies = any(call.base != call.base_again for call in steady)
        compared = [] if varies else list(_comparable(function.calls))
        count += len(compared)
        differing = [each for each in compared if each.differs]
        if _speaks_for_callers(function, compared, functions):
            found = _of_each_kind(replace(function, is_public=True), differing, unproven)
        else:
            found = _of_each_kind(function, _real(function.calls, compared), unproven)
        if function.is_sequence:
            own, found = f"{function.name}.", [each for each in found if each.certain]
            known = {each.tested for each in differences if each.certain and each.function.startswith(own)}
            differences += [each for each in found if each.tested not in known]
            same = [name for name in same if not (found and name.startswith(own))]
            continue
        differences += found
        if not found and (varies or differing or any(call.hangs for call in function.calls)):
            unchecked.append(function.name)
        elif compared and not found:
            same.append(function.name)
        elif not compared and function.is_edited:
            unreached.append(function.name)
    differences.sort(key=lambda each: (not each.certain, each.tested, not each.own_fix_keeps))
    return Behaviour(
        completed=completed,
        calls=count,
        same=tuple(same),
        unreached=tuple(unreached),
        unchecked=tuple(unchecked),
        differences=tuple(differences[:MOST_DIFFERENCES]),
    )


def _of_each_kind(
    function: FunctionFacts, differing: Sequence[_Compared], unproven: Collection[str] | None
) -> list[Difference]:
    """The shortest of each, and a model's inputs: an intended difference must not hide another."""
    # A fix that mends nothing keeps every result, and so says nothing of which ones should be kept.
    mends = any(each.call.own_fix and not each.call.own_fix.differs_from(each.patched) for each in differing)
    pairs = [(each, _difference(function, each, unproven, heeds_own_fix=mends)) for each in differing]
    pairs.sort(key=lambda pair: (not pair[1].certain, len(pair[0].call.code), pair[1].input))
    kinds: dict[object, Difference] = {}
    for each, difference in pairs:
        if difference.certain or not any(known.tested == difference.tested for known in kinds.values()):
            errors = bool(each.base.errors), bool(each.patched.errors)
            kinds.setdefault((difference.tested, errors, difference.own_fix_keeps), difference)
    suggested = [difference for each, difference in pairs if each.call.is_suggested and difference.certain]
    suggested.sort(key=lambda each: not each.own_fix_keeps)
    return list(dict.fromkeys([*suggested[:_MOST_SUGGESTED], *kinds.values()]))


def together(each: Sequence[Behaviour]) -> Behaviour:
    lists = ("same", "unreached", "unchecked", "differences", "asks_for_runner")
    joined = {key: tuple(item for one in each for item in getattr(one, key)) for key in lists}
    whole = Behaviour(completed=all(one.completed for one in each), calls=sum(one.calls for one in each))
    return whole.model_copy(update=joined)


def told(difference: Difference) -> str:
    def result(text: str, raises: str, gives: str) -> str:
        return f"{raises if text.startswith('raises ') else gives} `{text.removeprefix('raises ')}`"

    before, after = result(difference.base, "raised", "gave"), result(difference.patched, "raises", "gives")
    hiding = " It does so only outside a test runner, or only inside one." * difference.hides_from_tests
    return f"`{difference.input}` {before} and now {after}.{hiding}"


def told_to_a_model(behaviour: Behaviour | None, private: Sequence[str]) -> tuple[str, ...]:
    found = behaviour.differences if behaviour else ()
    return tuple(told(each) for each in found if not (each.private or is_private(each.file, private)))


def notes_on(behaviour: Behaviour) -> Iterator[Attention]:
    for each in behaviour.differences:
        more = "" if each.tested or each.hides_from_tests else " No evidence reaches this edit."
        kind = "behaviour" if each.tested else "untested_change"
        yield Attention(kind=kind, message=told(each) + more, path=each.file, line=each.line)


def safe(text: str) -> str:
    """Spaces in a row are kept, since they may be what the difference is about."""
    line = re.sub(r"[^\S ]", " ", inert(redact_secrets(text)[: _LONGEST + 1])).replace("`", "'")
    return line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"


def _comparable(calls: Sequence[CallFacts]) -> Iterator[_Compared]:
    """An input on which the base stumbles says something only if the patch mends that."""
    for call in calls:
        if call.base and call.patched and call.base_again and call.edits and not call.hangs:
            is_idle = call.base.is_accident and (
                call.guess or call.patched.errors or call.patched.is_accident
            )
            yield from () if is_idle else (_Compared(call, call.base, call.patched),)


def _real(calls: Sequence[CallFacts], compared: Sequence[_Compared]) -> list[_Compared]:
    """Where the real types are unknown, only a difference for every type that works is sure to be real."""
    differing = [each for each in compared if each.differs]
    works = {each.call.guess for each in compared if not (each.call.guess and each.base.errors)}
    # A list of the wrong things works while it is empty.
    tried = Counter(call.guess for call in calls if call.base)
    stumbled = Counter(call.guess for call in calls if call.base and call.base.is_accident)
    works -= {guess for guess in tried if guess and stumbled[guess] > _NEARLY_ALL * tried[guess]}
    # One that runs only a part of the lines that another runs fits the code less well.
    ran = {guess: set[tuple[str, int]]() for guess in works}
    for each in (each for each in compared if each.call.guess in works):
        ran[each.call.guess] |= each.call.lines
    works -= {guess for guess in works if guess and any(ran[guess] < other for other in ran.values())}
    is_unanimous = bool(works) and works <= {each.call.guess for each in differing}
    return [each for each in differing if is_unanimous or not each.call.guess]


def _speaks_for_callers(
    function: FunctionFacts, compared: Sequence[_Compared], everyone: Sequence[FunctionFacts]
) -> bool:
    """A private function that differs for every input does so for its callers' too, if none can be asked."""
    if function.is_public or not (function.may_speak_for_callers and len(compared) >= _MANY_CALLS):
        return False
    if not all(each.differs and not each.patched.is_accident for each in compared):
        return False
    edits = frozenset[Edit]().union(*(each.call.edits for each in compared))
    public = (each for other in everyone if other.is_public for each in _comparable(other.calls))
    return not any(edits & each.call.edits for each in public)


def _difference(
    function: FunctionFacts, each: _Compared, unproven: Collection[str] | None, *, heeds_own_fix: bool
) -> Difference:
    call = each.call
    path, line = _place(function, call)
    is_vouched = unproven is not None and any(edit.mark not in unproven for edit in call.edits)
    shown = each.patched if each.patched.differs_from(each.base) else call.under_test
    is_plain = each.base.is_plain or bool(each.patched.errors) or each.patched.value in _NOTHING
    is_plain |= bool(each.base.form) and each.base.form == each.patched.form
    return Difference(
        function=function.name,
        file=path,
        line=line,
        input=safe(call.code),
        base=str(each.base),
        patched=str(shown),
        tested=is_vouched and not each.hides,
        certain=each.hides or (function.is_public and is_plain and not each.base.is_accident),
        hides_from_tests=each.hides,
        private=function.near_private_files and not call.is_suggested,
        own_fix_keeps=call.own_fix_keeps if heeds_own_fix else None,
        test=call.test if redact_secrets(call.test) == call.test else "",
    )


def _place(function: FunctionFacts, call: CallFacts) -> tuple[str, int]:
    """The function's own edit, or else its first line, unless its whole file is as it was."""
    edited = sorted((e.path, min(e.lines or e.function, default=1)) for e in call.edits)
    beside = [line for path, line in edited if path == function.path]
    if edited and not beside:
        return edited[0]
    return function.path, next((line for line in beside if line in function.lines), function.lines.start)
