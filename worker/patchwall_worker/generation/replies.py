"""Turns a reply into drafts."""

import re
from collections.abc import Iterable, Sequence

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Drafting
from patchwall_worker.model.messages import Block, code_blocks
from patchwall_worker.model.wall import Reply

_MOST_BLOCKS = 8
_MOST_CHARACTERS = 20_000
_NOT_TESTS = ("bash", "sh", "shell", "console", "text", "cmake", "diff", "json", "toml")
_DEFINITION_STARTS = re.compile(r"\n[ \t]*\n(?=\S)")
_TAG = re.compile(r"[0-9a-f]{6}_\d+_\d+")


def drafts_of(reply: Reply, drafting: Drafting, tree: Tree, patched_id: str, call: int) -> list[Draft]:
    blocks = code_blocks(reply.text) or [Block("", reply.text, "", closed=False)]
    drafts: list[Draft] = []
    for index, block in enumerate([b for b in blocks if b.language not in _NOT_TESTS][:_MOST_BLOCKS], 1):
        cut_short = (reply.failure == "truncated" and not block.closed) or len(block.code) > _MOST_CHARACTERS
        code = _whole_definitions(block.code[:_MOST_CHARACTERS]) if cut_short else block.code
        if code.strip():
            # The patch's id keeps the files of different patches apart once people apply them.
            drafts += drafting.split(code, tree, f"{patched_id[:6]}_{call}_{index}")
    return drafts


def _whole_definitions(code: str) -> str:
    """A test that was cut off can still parse, and then checks something that nobody meant."""
    starts = [match.start() + 1 for match in _DEFINITION_STARTS.finditer(code)]
    return code[: starts[-1]] if starts else ""


def without_repeats(drafts: Sequence[Draft], earlier: Sequence[Draft], samples: Iterable[str]) -> list[Draft]:
    """A draft is dropped if it only renames another, or copies a test of the repository."""
    seen, existing = {_essence(draft) for draft in earlier}, "".join("".join(samples).split())
    marked = []
    for draft in drafts:
        _, name, body = draft.source.partition(_own_name(draft))
        copied = bool(name) and "".join((name + body).split()) in existing
        repeated = (copied or _essence(draft) in seen) and not draft.dropped
        marked.append(
            draft.model_copy(update={"dropped": "it repeats an earlier test"}) if repeated else draft
        )
        seen.add(_essence(draft))
    return marked


def _own_name(draft: Draft) -> str:
    return re.split(r"::|\.", draft.name)[-1] or draft.name


def _essence(draft: Draft) -> str:
    name = _own_name(draft)
    return " ".join(_TAG.sub("", re.sub(rf"\b{re.escape(name)}\b", "", draft.source)).split())
