"""What the generator is told. It works from the claim and the old code, so it cannot copy a wrong patch."""

import re
from dataclasses import dataclass

from patchwall_core.privacy import is_private, scrub
from patchwall_core.text import counted, one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.generation import Target
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Brief
from patchwall_worker.model.messages import Message
from patchwall_worker.model.prompts import FIXER, Part, compose, visible_diff, visible_text

SYSTEM = (
    "You write unit tests. Reply with one code block only, without comments. "
    "Do not redefine the code under test."
)
_FOR_A_CLAIM = (
    "The old code has been fixed. Write {tests} for the fixed code, one assertion each, and never expect "
    "the old bug. Some must use inputs that the old code got right. Reply with the new tests only. "
    "Begin with a test named test_claim, which checks exactly what the claim says."
)
_FOR_A_REFACTORING = (
    "The code has been restructured, and must behave as before. "
    "Write {tests} of what it does, one assertion each. Cover every branch and the edge cases."
)
_WITHOUT_A_CLAIM = (
    "Write {tests} of what the code does after this change, one assertion each. "
    "First test the changed behaviour, then behaviour that the change should leave alone. "
    "Never expect the old behaviour of a changed line."
)
_FOR_A_WEAK_SPOT = (
    "Write 2 short tests that run this line and would fail if it were wrong, one assertion each. "
    "Expect what a correct program gives, even where this code does otherwise."
)
_FOR_A_FINDING = (
    "Write 1 short test with an input that triggers this fault. "
    "Expect what a correct program gives, so that the test fails if the reviewer is right."
)
_NAMES_INPUTS = "You choose inputs for tests. Reply with one call on each line, without results or comments."
_FOR_INPUTS = (
    "Write {calls} of this code with literal arguments. Choose realistic inputs of different kinds that it "
    "handles well already, and that a careless change could break."
)
_FOR_A_FIX = "Fix the code so that the claim holds. Reply with all of the fixed code in one code block."
_LINES_AROUND_TARGET = 15
_MOST_FILES = 6
_THROUGH_FIRST_CHECK = re.compile(r"^[ \t]+.*(?:assert|expect|require|check).*(?:\n.+)*", re.I | re.M)


@dataclass(frozen=True)
class Prompts:
    trace: Trace
    brief: Brief
    base: Tree
    patched: Tree
    sources: tuple[str, ...]
    """The changed files that are not tests."""

    def for_round(self, room: int) -> list[Message]:
        inputs, language = self.trace.inputs, self.brief.language
        if inputs.claim or inputs.refactoring:
            request = _FOR_A_REFACTORING if inputs.refactoring else _FOR_A_CLAIM
            signatures = Part("Signatures after the change:", self._signatures(), language)
            code = [*self._files("Old code of {}, before the change:", dict(self.brief.old_code)), signatures]
        else:
            request = _WITHOUT_A_CLAIM
            diff = visible_diff(self.base, self.patched, self.sources, self.trace.config, context=10)
            code = [Part("The change:", diff, "diff")]
        earlier = Part("These tests exist already. Use other inputs:", self._earlier_drafts(), optional=True)
        tests = counted(self.trace.config.generate.tests, "short new test")
        return self._prompt(
            [*code, earlier, self._framework(), self._claim()], request.format(tests=tests), room
        )

    def for_inputs(self, calls: str, room: int) -> list[Message]:
        code = self._files("Code of {}, before a change:", dict(self.brief.old_code))
        return compose(_NAMES_INPUTS, [*code, self._claim()], _FOR_INPUTS.format(calls=calls), room)

    def for_own_fix(self, room: int) -> list[Message]:
        code = self._files("Code of {}:", dict(self.brief.old_code))
        return compose(FIXER, [*code, self._claim()], _FOR_A_FIX, room)

    def for_target(self, target: Target, room: int) -> list[Message]:
        lines = (visible_text(self.patched, target.path, self.trace.config) or "").split("\n")
        around = lines[max(target.line - 1 - _LINES_AROUND_TARGET, 0) : target.line + _LINES_AROUND_TARGET]
        line = one_line("".join(lines[target.line - 1 : target.line]))
        description = one_line(scrub("", target.description), 600)
        is_finding = target.kind == "finding"
        parts = [
            Part(f"Code of {one_line(target.path)}:", "\n".join(around), self.brief.language),
            self._framework(),
            self._claim(),
            Part(f"The line `{line}`:", f"A reviewer says: {description}" if is_finding else description),
        ]
        return self._prompt(parts, _FOR_A_FINDING if is_finding else _FOR_A_WEAK_SPOT, room)

    def _prompt(self, parts: list[Part], request: str, room: int) -> list[Message]:
        # Small models follow what comes last, and given several tests they write those out again.
        firsts = {path: _first_test(text) for path, text in self.brief.sample_tests.items()}
        samples = self._files("The style of existing tests:", firsts, optional=True)
        return compose(SYSTEM, [*samples, *parts], request, room)

    def _signatures(self) -> str:
        """Empty if none changed: shown a stub for no reason, a small model fills it in."""
        old, new = "".join(self.brief.old_code.values()), self.brief.new_signatures
        stubs = [line.strip(" .;") for line in new.splitlines() if not line.startswith(("#", "//"))]
        return "" if all(stub in old for stub in stubs) else scrub("", new)

    def _framework(self) -> Part:
        return Part("Rules:", scrub("", self.brief.instructions))

    def _claim(self) -> Part:
        return Part("Claim:", scrub("", self.trace.inputs.claim or ""))

    def _files(self, title: str, by_path: dict[str, str], *, optional: bool = False) -> list[Part]:
        paths = [path for path in by_path if not is_private(path, self.trace.config.review.private)]
        return [
            Part(title.format(one_line(p)), scrub(p, by_path[p]), self.brief.language, optional or index > 0)
            for index, p in enumerate(paths[:_MOST_FILES])
        ]

    def _earlier_drafts(self) -> str:
        """Their last lines and why any was unusable, but never the patch's results, which it would copy."""
        errors = {
            t.id: t.message for t in self.trace.tests if t.origin == "generated" and t.patched == "error"
        }
        lines = []
        for draft in self.trace.generation.drafts if self.trace.generation else ():
            last = next((line for line in reversed(draft.source.splitlines()) if "(" in line), draft.name)
            fault = draft.dropped or errors.get(draft.test_id or "", "").partition("\n")[0]
            lines.append(
                f"- {one_line(last, 120)}" + (f" (unusable: {one_line(fault, 120)})" if fault else "")
            )
        return scrub("", "\n".join(lines))


def _first_test(sample: str) -> str:
    found = _THROUGH_FIRST_CHECK.search(sample)
    return sample[: found.end()] if found else sample
