"""What its own verdict says of a rival, before it is run against the others."""

from collections.abc import Sequence

from patchwall_core.judging.reasons import Reason
from patchwall_core.trace.piles import Member

UNPROVEN, _OUT_OF_THE_RUNNING = 1, 4
_TIERS = {
    "verified": 0,
    "unproven": UNPROVEN,
    Reason.suspected_regression: 2,
    Reason.claim_unmet: 3,
    Reason.tests_only: _OUT_OF_THE_RUNNING,
    Reason.docs_only: _OUT_OF_THE_RUNNING,
    "error": 5,
    "cancelled": 5,
    Reason.hidden_check_failed: 6,
    Reason.check_failed: 6,
    Reason.regression: 7,
    Reason.tests_failed: 7,
    "rejected": 8,
}


def tier_of(member: Member) -> int:
    """Lower is better. A patch that nothing proves is ahead of one that something speaks against."""
    return _TIERS.get(member.reason, _TIERS[member.outcome])


def by_standing(members: Sequence[Member]) -> list[Member]:
    return sorted(members, key=lambda member: (tier_of(member), -member.examples, member.size))


def twins(members: Sequence[Member]) -> list[list[Member]]:
    """Those with one syntax tree and one kind of verdict, the best first."""
    groups: dict[tuple[str, int], list[Member]] = {}
    for member in by_standing(members):
        groups.setdefault((member.shape or member.id, tier_of(member)), []).append(member)
    return list(groups.values())


def contenders(members: Sequence[Member]) -> list[Member]:
    """The rivals that are run against each other. One alone has nobody to be compared with."""
    found = [first for first, *_ in twins(members) if first.tree and tier_of(first) < _OUT_OF_THE_RUNNING]
    return found if len(found) > 1 else []
