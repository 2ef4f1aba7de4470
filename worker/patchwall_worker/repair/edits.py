"""Applies the edits in a reply: whole files, or SEARCH/REPLACE blocks that match in exactly one place."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.model.messages import Block, code_blocks

_REPLACEMENT = re.compile(r"^<{5,9} ?SEARCH *\n(.*?)^={5,9} *\n(.*?)^>{5,9} ?REPLACE *$", re.M | re.S)
_SEARCH = re.compile(r"^<{5,9} ?SEARCH", re.M)
_PATH = re.compile(r"(?:(?:new )?file(?:name)?:? )?([\w./+@-]*\w\.\w+|[\w.+@-]*(?:/[\w.+@-]+)+)", re.I)
_BOM = "\ufeff"
_MOST_REPLACEMENTS = 100


class UnusableReply(Exception):
    """The message tells the model what to do differently."""


@dataclass(frozen=True)
class Edited:
    tree: Tree
    refused_paths: tuple[str, ...]


def apply_edits(
    reply: str, tree: Tree, *, shown: Collection[str], whole: Collection[str], may_edit: Callable[[str], bool]
) -> Edited:
    """All or nothing. Only a new file, or one that the model saw `whole`, may be written out afresh."""
    refused: list[str] = []
    blocks = code_blocks(reply)
    edits = [(path, block) for block in blocks if (path := _named_path(block, shown))]
    if not edits and blocks and len(shown) == 1:
        edits = [(next(iter(shown)), blocks[0])]
    if not edits:
        raise UnusableReply("The reply held no code block with a file's path on the line before it.")
    for path, block in edits:
        if not (_is_plain(path) and may_edit(path)):
            refused.append(path)
            continue
        old = tree.read(path).decode("utf-8", "surrogateescape") if path in tree else ""
        new = _edited(path, old.removeprefix(_BOM), block, rewritable=path in whole or path not in tree)
        content = (_BOM if old.startswith(_BOM) else "") + new
        tree = tree.with_files({path: content.encode("utf-8", "surrogateescape")})
    return Edited(tree, tuple(dict.fromkeys(refused)))


def _named_path(block: Block, shown: Collection[str]) -> str | None:
    heading = block.heading.replace("`", "").replace("**", "").strip("#: ")
    for label in (heading, block.language.rpartition(":")[2]):
        if label in shown:
            return label
        if match := _PATH.fullmatch(label):
            path = match[1].removeprefix("./")
            shortened = [known for known in shown if known.endswith(f"/{path}") or path == f"b/{known}"]
            return shortened[0] if len(shortened) == 1 and path not in shown else path
    mentioned = [path for path in shown if path in heading.split()]
    return mentioned[0] if len(mentioned) == 1 else None


def _is_plain(path: str) -> bool:
    return all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))


def _edited(path: str, old: str, block: Block, *, rewritable: bool) -> str:
    line_end = "\r\n" if old.count("\r\n") * 2 > old.count("\n") else "\n"
    searches = len(_SEARCH.findall(block.code))
    if not searches:
        if block.language == "diff" or block.code.startswith(("--- ", "@@ ")):
            raise UnusableReply(f"The edit of {path} was a diff. Write the code itself.")
        if not rewritable:
            raise UnusableReply(f"{path} was not shown whole, so it takes SEARCH/REPLACE blocks only.")
        return block.code.replace("\n", line_end)
    replacements = _REPLACEMENT.findall(block.code) if searches <= _MOST_REPLACEMENTS else []
    if len(replacements) != searches:
        raise UnusableReply(f"A SEARCH block for {path} lacks its ======= or >>>>>>> REPLACE line.")
    # Framed by line ends, so that only whole lines match.
    ending = "" if old.endswith("\n") or not old else line_end
    text = f"\n{old}{ending}"
    for search, replacement in replacements:
        wanted = "\n" + search.replace("\n", line_end)
        if (at := text.find(wanted)) < 0 or text.find(wanted, at + 1) >= 0:
            how = "is not in" if at < 0 else "occurs more than once in"
            raise UnusableReply(f"The SEARCH text `{one_line(search, 80)}` {how} {path}.")
        text = text.replace(wanted, "\n" + replacement.replace("\n", line_end))
    return text[1:].removesuffix(ending)
