"""A small model often gives the patch's claim back as if it were a fault."""

import re

from patchwall_core.trace.review import Finding
from patchwall_worker.review.anchor import rejected

_OF_A_FAULT = re.compile(
    r"\b(not|no|never|fail\w*|crash\w*|still|incorrect\w*|wrong\w*|bug)\b|n't\b|Error\b", re.I
)
_FILLER = re.compile(r"an?|the|of|for|to|in|is|are|it|its|that|this|and|now|function|code|change|should")


def unless_an_echo(finding: Finding, claim: str) -> Finding:
    """An echo has only words of one sentence, in their order. To say that a fault is there is never one."""
    own = _stems(finding.claim)
    for sentence in re.split(r"(?<=[.!?])\s|\n", claim[:20_000]):
        theirs = _stems(sentence)
        rest = iter(theirs)
        is_repeated = 2 * len(own) >= len(theirs) > 0 and all(stem in rest for stem in own)
        if is_repeated and not _OF_A_FAULT.search(sentence):
            return rejected(finding, "repeats_claim", "It says only what the patch's claim says.")
    return finding


def _stems(text: str) -> list[str]:
    words = re.findall(r"\w+", text.lower())
    return [re.sub(r"(?<=\w\w\w)(ing|ed|es|s|e)$", "", word) for word in words if not _FILLER.fullmatch(word)]
