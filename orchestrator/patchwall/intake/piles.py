"""From finished patches to the jobs that compare or combine them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from patchwall.intake.members import member_of, shape_between, shape_of
from patchwall.repositories import Base
from patchwall.repositories.tree_store import TreeStore
from patchwall_core import fallback
from patchwall_core.errors import UsageError
from patchwall_core.piles.merging import merged
from patchwall_core.piles.standing import by_standing
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import Inputs
from patchwall_core.trace.piles import LeftOut, Member, PileWork
from patchwall_core.tree import Entry, Tree


def comparison(task: str, rivals: Sequence[Trace], trees: TreeStore, job_id: str, now: datetime) -> Trace:
    """It runs in the set-up of the rival with the best verdict."""
    for rival in rivals:
        if (rival.inputs.repo, rival.inputs.base_tree) != (rivals[0].inputs.repo, rivals[0].inputs.base_tree):
            one, other = (
                f"{each.id} is on {one_line(each.inputs.repo, 100)} at {each.inputs.base_commit[:10]}"
                for each in (rivals[0], rival)
            )
            raise UsageError(
                f"The rivals for {one_line(task, 80)} have different bases or repositories: {one}, and "
                f"{other}. Verify them on one base, or give them different `task` labels."
            )
    _require_one_root(rivals)
    members = tuple(member_of(rival, shape_of(rival, trees)) for rival in rivals)
    best = by_standing(members)[0].id
    lead = next(rival for rival in rivals if rival.id == best)
    return Trace(
        id=job_id,
        name=task,
        submitted_at=now,
        batch=_common_batch(rivals),
        pile=PileWork(kind="compare", members=members),
        **{name: getattr(lead, name) for name in ("tenant", "budget", "config", "mends", "projects")},
        **{name: getattr(lead, name) for name in ("change", "evidence")},
        inputs=lead.inputs.model_copy(update={"hidden_sha256": None}),
    )


def on_the_head(patches: Sequence[Trace], head: Base, trees: TreeStore) -> PileWork:
    """Each verified patch is applied to the head alone. Those that cannot be are left out at once."""
    _require_one_root([patch for patch in patches if patch.passes_gate])
    members, left_out = [], []
    for patch in patches:
        member = member_of(patch, "").model_copy(update={"tree": None})
        found = _rebased(patch, member, head, trees)
        members.append(found if isinstance(found, Member) else member)
        left_out += [found] if isinstance(found, LeftOut) else []
    nothing_left = len(left_out) == len(members)
    return PileWork(
        kind="combine",
        members=tuple(members),
        left_out=tuple(left_out),
        accepted=() if nothing_left else None,
    )


def _require_one_root(patches: Sequence[Trace]) -> None:
    if len(roots := sorted({patch.config.root or "." for patch in patches})) > 1:
        raise UsageError(
            f"The patches were verified as different projects, in {one_line(' and '.join(roots[:2]))}. "
            "Name one project's patches, or verify them all from the top of the repository."
        )


def _rebased(patch: Trace, member: Member, head: Base, trees: TreeStore) -> Member | LeftOut:
    inputs = patch.inputs
    if not (patch.passes_gate and inputs.patched_tree):
        return LeftOut(id=patch.id, reason="not_verified", why=f"It is {member.outcome} ({member.reason}).")
    objects = trees.objects(inputs, inputs.patched_tree)
    base, ours, theirs = map(objects.tree, (inputs.base_tree, head.tree, inputs.patched_tree))
    if (tree := merged(base, ours, theirs)) is None:
        why = f"The head, {head.commit[:10]}, has changed the same lines or files since the patch's base."
        return LeftOut(id=patch.id, reason="conflict", why=why)
    if not ours.changed(tree):
        return LeftOut(id=patch.id, reason="duplicate", why="The head has this change already.")
    tree_id = objects.write(tree, like=ours)
    return member.model_copy(update={"tree": tree_id, "shape": shape_between(objects, head.tree, tree_id)})


def touched(work: PileWork, head: Base, trees: TreeStore, inputs: Inputs) -> Tree:
    """A tree that changes every path that any of the patches does."""
    objects = trees.objects(inputs)
    start, entries = objects.tree(head.tree), dict[str, Entry | None]()
    for tree in (objects.tree(member.tree) for member in work.members if member.tree):
        entries |= {path: tree.entries.get(path) for path in start.changed(tree)}
    return start.taking(
        Tree({path: entry for path, entry in entries.items() if entry}, objects.read_blob), entries
    )


def inputs_of(head: Base) -> Inputs:
    base = {"repo": head.repo, "base_commit": head.commit, "base_tree": head.tree}
    blank = {"patch_sha256": "", "patch_bytes": 0, "config_sha256": ""}
    return Inputs.model_validate({**base, **blank, "base_version": head.version, "base_date": head.day})


def combination(
    work: PileWork, patches: Sequence[Trace], lead: Trace, fields: Mapping[str, Any], now: datetime
) -> Trace:
    batch = _common_batch(patches)
    trace = Trace(name="combination", tenant=lead.tenant, batch=batch, submitted_at=now, pile=work, **fields)
    return fallback.like(trace, lead)


def _common_batch(patches: Sequence[Trace]) -> str | None:
    return patches[0].batch if len({patch.batch for patch in patches}) == 1 else None
