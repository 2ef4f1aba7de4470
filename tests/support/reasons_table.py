"""Writes the table of reasons into docs/verdicts.md: python -m tests.support.reasons_table"""

import re
from pathlib import Path

from patchwall_core.judging.reasons import REASONS, Reason

PAGE = Path(__file__).parents[2] / "docs/verdicts.md"
HEAD = "| Outcome | Reason | Meaning |\n|---|---|---|\n"
OUTCOMES = ("verified", "unproven", "rejected", "error", "cancelled")


def current_page():
    reasons = sorted(Reason, key=lambda reason: OUTCOMES.index(REASONS[reason].outcome))
    rows = "".join(f"| `{REASONS[r].outcome}` | `{r}` | {REASONS[r].summary} |\n" for r in reasons)
    before, after = re.split(rf"{re.escape(HEAD)}(?:\|.*\n)*", PAGE.read_text())
    return before + HEAD + rows + after


if __name__ == "__main__":
    PAGE.write_text(current_page())
