"""Orders the rivals of one task. It is a pure function, and changes no verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from patchwall_core.piles.records import Apart, Place, Ranking, RivalTest
from patchwall_core.piles.standing import contenders, tier_of, twins
from patchwall_core.piles.votes import Votes
from patchwall_core.text import counted, one_line, short_name
from patchwall_core.trace.piles import Member, PileWork, SharedPlan


class _Criterion(NamedTuple):
    demerits: tuple[int, ...]
    ahead: str
    behind: str


@dataclass
class _Entry:
    member: Member
    criteria: Sequence[_Criterion]
    duplicates: list[tuple[Member, Member, str]]
    """Each with the rival that was run in its place, and the reason."""


def rank(task: str, work: PileWork) -> Ranking:
    """Answers count only once all are in, so that no rival gains by not having been run."""
    complete = len(work.answers) == len(contenders(work.members))
    votes = Votes(work.members, (complete and work.plan) or SharedPlan(), work.answers if complete else ())
    entries = _folded(sorted(_entries(work.members, votes), key=_order), votes)
    apart = _apart(entries, votes)
    return Ranking(
        task=task,
        ranked=tuple(place for at in range(len(entries)) for place in _places(entries, at, votes, apart)),
        tests=tuple(RivalTest(id=test.id, author=test.author) for test in votes.tests.values()),
        inputs=len(votes.plan.probes),
        apart=apart,
        complete=complete,
    )


def _order(entry: _Entry) -> list[tuple[int, ...]]:
    return [criterion.demerits for criterion in entry.criteria]


def _entries(members: Sequence[Member], votes: Votes) -> Iterator[_Entry]:
    for first, *rest in twins(members):
        same = ((each, "diff" if each.tree == first.tree else "syntax tree") for each in rest)
        duplicates = [(each, first, f"It has the same {what} as {_named(first)}.") for each, what in same]
        yield _Entry(first, list(_criteria(first, votes)), duplicates)


def _criteria(member: Member, votes: Votes) -> Iterator[_Criterion]:
    verdict = f"It is {member.outcome} ({member.reason})"
    yield _Criterion((tier_of(member),), f"{verdict}, which is the best verdict", verdict)
    yield _Criterion(
        (member.lost,), f"{verdict}, by the fewest tests", f"{verdict}, by {counted(member.lost, 'test')}"
    )
    examples = counted(member.examples, "example")
    yield _Criterion(
        (-member.examples,),
        f"It makes {examples} of the claim work, which is the most",
        f"It makes {'only ' * bool(member.examples)}{examples} of the claim work",
    )
    failed = votes.failed_tests(member.id)
    yield _Criterion(
        (len(failed),),
        "It fails the fewest of the others' tests" if failed else "It fails none of the others' tests",
        f"It fails another rival's test, {one_line(failed[0].id, 120)}" if failed else "",
    )
    yield _Criterion(
        (votes.is_idle(member.id),),
        "It is seen to change what the code does",
        "It behaves as the base does on every input tried",
    )
    yield _Criterion(
        (votes.outvoted(member.id),),
        "It agrees best with the other rivals",
        "It gives results that most other rivals do not",
    )
    changed = votes.unintended(member.id)
    shortest = min((probe.input for probe in changed), key=len, default="")
    yield _Criterion(
        (sum(probe.kind == "test" for probe in changed), len(changed)),
        "It changes the fewest results that another rival leaves alone",
        f"It changes {counted(len(changed), 'result')} that another rival leaves alone, as for `{shortest}`",
    )
    lines = counted(member.size, "changed line")
    yield _Criterion(
        (member.size,), f"It is the smallest of the best, with {lines}", f"It is larger, with {lines}"
    )


def _folded(entries: Sequence[_Entry], votes: Votes) -> list[_Entry]:
    """Two rivals are not alike merely because no input reached their edits."""
    firsts: dict[object, _Entry] = {}
    for entry in entries:
        member = entry.member
        is_seen = votes.is_seen_at_work(member.id)
        kind = (*_order(entry)[:-1], votes.conduct(member.id)) if is_seen else member.id
        if (first := firsts.setdefault(kind, entry)) is not entry:
            tried = counted(len(votes.plan.probes), "input")
            why = f"It behaves as {_named(first.member)} does on the {tried} tried, and is no smaller."
            first.duplicates += [(member, member, why), *entry.duplicates]
    return list(firsts.values())


def _apart(entries: Sequence[_Entry], votes: Votes) -> Apart | None:
    leaders = [entry.member.id for entry in entries[:2]]
    if len(leaders) < 2 or not (disputes := votes.disputes(*leaders)):
        return None
    at = disputes[0]
    probe, results = votes.plan.probes[at], {rival: votes.result(rival, at) or "" for rival in leaders}
    return Apart(input=probe.input, base=probe.base, results=results)


def _places(entries: Sequence[_Entry], at: int, votes: Votes, apart: Apart | None) -> Iterator[Place]:
    entry = entries[at]
    why = _why_first(entries) if at == 0 else _why_behind(entry, entries[0])
    if at == 1 and apart:
        best, own = (_told(result) for result in apart.results.values())
        why += f" For `{apart.input}` it {own}, and the first {best}."
    for member, run_as, reason in [(entry.member, entry.member, why), *entry.duplicates]:
        yield Place(
            **member.model_dump(include={"id", "name", "outcome", "reason"}),
            why=reason,
            duplicate_of=None if member is entry.member else entry.member.id,
            tests=votes.cells(run_as.id),
        )


def _deciding(entry: _Entry, other: _Entry) -> _Criterion | None:
    pairs = zip(entry.criteria, other.criteria, strict=True)
    return next((own for own, theirs in pairs if own.demerits != theirs.demerits), None)


def _why_first(entries: Sequence[_Entry]) -> str:
    first = entries[0]
    if len(entries) == 1:
        alone = "all others repeat it" if first.duplicates else "has no rival"
        return f"{first.criteria[0].behind}, and {alone}."
    deciding = _deciding(first, entries[1])
    return f"{deciding.ahead}." if deciding else "Nothing tells it from the next, and it was submitted first."


def _why_behind(entry: _Entry, first: _Entry) -> str:
    deciding = _deciding(entry, first)
    return (
        f"{deciding.behind}." if deciding else "Nothing tells it from the first, which was submitted earlier."
    )


def _told(result: str) -> str:
    return f"{'raises' if result.startswith('raises ') else 'gives'} `{result.removeprefix('raises ')}`"


def _named(member: Member) -> str:
    return short_name(member.name, 60)
