"""A small model often gives the patch's claim back as if it were a fault."""

import re

from patchwall_core.trace.review import Finding
from patchwall_worker.review.anchor import rejected

_SHARED = 0.8
_NEGATION = re.compile(r"\b(not|no|never|fails?|still|incorrect\w*|wrong\w*)\b|n't\b", re.I)
_FILLER = re.compile(r"an?|the|of|for|to|in|is|are|it|its|that|this|and|now|function|code|change|should")


def unless_an_echo(finding: Finding, claim: str) -> Finding:
    """A finding that denies a sentence of the claim has its words too, and stays."""
    own = _stems(finding.claim)
    for said in (claim, *re.split(r"(?<=[.!?])\s|\n", claim[:20_000])):
        agrees = len(_NEGATION.findall(said)) == len(_NEGATION.findall(finding.claim))
        if own and agrees and len(own & (theirs := _stems(said))) >= _SHARED * max(len(own), len(theirs) / 2):
            return rejected(finding, "repeats_claim", "It says only what the patch's claim says.")
    return finding


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {re.sub(r"(?<=\w\w\w)(ing|ed|es|s|e)$", "", word) for word in words if not _FILLER.fullmatch(word)}
