"""The text that goes to a model and comes back."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from patchwall_core.text import storable

_CONTROL_TOKEN = re.compile(r"<([|\uff5c])(?=[\w\u2581]{1,40}[|\uff5c]>)")
_OPENING_FENCE = re.compile(r"( {0,8})(`{3,}|~{3,})\s*([^`]*)")
_TOKENS_PER_MESSAGE = 16


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    heading: str
    """The last line of prose before it."""
    closed: bool


def as_sent(text: str) -> str:
    """Some servers read `<|im_end|>` in a message as the end of the turn, so it is broken up."""
    return _CONTROL_TOKEN.sub(r"< \1", storable(text))


def size(text: str) -> int:
    """No tokenizer makes more tokens of a text than it has bytes, before or after normalising it."""
    sent = as_sent(text)
    return max(len(sent.encode()), len(unicodedata.normalize("NFKC", sent).encode()))


def prompt_bound(messages: Sequence[Message]) -> int:
    return sum(size(message.content) + _TOKENS_PER_MESSAGE for message in messages)


def clipped(text: str, room: int) -> str:
    """The start of the text that fits, in whole lines where there is more than one."""
    kept = text[: max(room, 0)]
    while (needed := size(kept)) > max(room, 0):
        kept = kept[: len(kept) * room // needed]
    return kept if kept == text else kept[: kept.rfind("\n") + 1] or kept


def fenced(text: str, language: str = "") -> str:
    """A code block that its content cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def code_blocks(reply: str) -> list[Block]:
    blocks, heading = [], ""
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if not (opening := _OPENING_FENCE.fullmatch(line)):
            heading = line.strip() or heading
            continue
        indent, fence, language = opening.groups()
        code, closed = [], False
        for inner in lines:
            if closed := inner.strip().startswith(fence) and not inner.strip().strip(fence[0]):
                break
            code.append(inner.removeprefix(indent) + "\n")
        blocks.append(Block(language.strip(), "".join(code), heading, closed))
        heading = ""
    return blocks
