"""What the rivals' tests and results say of each. An opinion counts once, however many rivals share it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from patchwall_core.piles.standing import UNPROVEN, tier_of
from patchwall_core.trace.piles import Answers, Cell, Member, Probe, SharedPlan, SharedTest


class Votes:
    def __init__(self, members: Sequence[Member], plan: SharedPlan, answers: Sequence[Answers]) -> None:
        self.plan, self._answers = plan, {each.rival: each for each in answers}
        ran = {member.id: tier_of(member) for member in members if member.id in self._answers}
        # A rival that is in doubt has no say, unless all are.
        least = max(min(ran.values(), default=0), UNPROVEN)
        self._voters = [rival for rival, tier in ran.items() if tier <= least]

    @cached_property
    def tests(self) -> Mapping[int, SharedTest]:
        """Those that pass for their own author among the others' tests, by their numbers."""
        own = ((at, test, self._answers.get(test.author)) for at, test in enumerate(self.plan.tests))
        return {at: test for at, test, answers in own if answers and answers.tests[at] == "passed"}

    def cells(self, rival: str) -> tuple[Cell, ...]:
        return tuple(self._answers[rival].tests[at] for at in self.tests) if rival in self._answers else ()

    def result(self, rival: str, at: int) -> str | None:
        answers = self._answers.get(rival)
        return answers.results.get(at, self.plan.probes[at].usual) if answers else None

    def conduct(self, rival: str) -> tuple[object, ...]:
        """Equal for rivals that nothing told apart."""
        failed = tuple(cell == "failed" for cell in self.cells(rival))
        return failed, tuple(sorted(self._answers[rival].results.items()))

    def is_seen_at_work(self, rival: str) -> bool:
        """It changes a result of the base, or gives one for a function that the base lacks."""
        probes = enumerate(self.plan.probes)
        return any(
            self.result(rival, at) not in (None, p.base) for at, p in probes if p.base or p.kind == "call"
        )

    def failed_tests(self, rival: str) -> list[SharedTest]:
        """One for each different set of rivals that a test fails."""
        found = {failing: test for test, failing in reversed(self._objections) if rival in failing}
        return list(reversed(found.values()))

    def is_idle(self, rival: str) -> bool:
        """It behaves as the base does, where another rival does not."""
        return self._some_change and rival in self._answers and not self.is_seen_at_work(rival)

    def outvoted(self, rival: str) -> int:
        """In how many different disputes most kinds of behaviour agree on another result."""
        return len(
            {sides for at, (sides, most) in self._majorities.items() if self._gives_other(rival, at, most)}
        )

    def unintended(self, rival: str) -> list[Probe]:
        """Results of the base that it changes and that another rival, which is not idle, keeps."""
        return [self.plan.probes[at] for at in self._kept if self._departs(rival, at)]

    def disputes(self, one: str, other: str) -> list[int]:
        """The probes for which the two give different results, the shortest first."""
        apart = (at for at in self._disputed if self._gives_other(one, at, self.result(other, at)))
        return sorted(apart, key=lambda at: len(self.plan.probes[at].input))

    def _gives_other(self, rival: str, at: int, result: str | None) -> bool:
        return result is not None and self.result(rival, at) not in (None, result)

    def _departs(self, rival: str, at: int) -> bool:
        return self._gives_other(rival, at, self.plan.probes[at].base)

    @cached_property
    def _some_change(self) -> bool:
        return any(map(self.is_seen_at_work, self._answers))

    @cached_property
    def _kinds(self) -> list[str]:
        """One voter for each kind of behaviour."""
        return list(
            {self.conduct(rival): rival for rival in self._voters if not self.is_idle(rival)}.values()
        )

    @cached_property
    def _disputed(self) -> list[int]:
        return sorted({at for answers in self._answers.values() for at in answers.results})

    @cached_property
    def _objections(self) -> list[tuple[SharedTest, frozenset[str]]]:
        return [
            (test, frozenset(rival for rival, own in self._answers.items() if own.tests[at] == "failed"))
            for at, test in self.tests.items()
            if test.author in self._voters
        ]

    @cached_property
    def _majorities(self) -> dict[int, tuple[tuple[bool, ...], str]]:
        found = {}
        for at in self._disputed:
            results = [self.result(rival, at) for rival in self._kinds]
            counts = Counter(result for result in results if result is not None)
            for most, count in counts.most_common(1):
                if 2 * count > counts.total():
                    found[at] = tuple(result == most for result in results), most
        return found

    @cached_property
    def _kept(self) -> list[int]:
        """An error on the base, or a step of the claim, is what a patch may be meant to change."""
        probes = self.plan.probes
        sound = (at for at in self._disputed if not (probes[at].base or "raises ").startswith("raises "))
        kept = (at for at in sound if any(self.result(rival, at) == probes[at].base for rival in self._kinds))
        return [at for at in kept if probes[at].kind != "example"]
