"""What `compare`, `combine` and `pile` print and write."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from patchwall.cli.branching import checkout_for, write_branch
from patchwall.cli.source import Source
from patchwall.cli.targets import require_writable
from patchwall.reports.piles import lines_of
from patchwall.reports.series import mbox
from patchwall_core.errors import UsageError
from patchwall_core.files import write_atomically
from patchwall_core.piles.records import Pile, Ranking
from patchwall_core.text import inert_json, one_line


@dataclass
class Output:
    as_json: bool
    best_predictions: Path | None = None
    branch: str | None = None
    mbox: Path | None = None
    repo: str = "."

    def __post_init__(self) -> None:
        for flag, path in (("--best-predictions", self.best_predictions), ("--mbox", self.mbox)):
            if path:
                require_writable(path, flag)
        self._checkout = None if self.branch is None else checkout_for(self.branch, self.repo)

    def deliver(self, pile: Pile) -> int:
        """Gives the exit status."""
        print(inert_json(pile.model_dump_json()) if self.as_json else "\n".join(lines_of(pile)), flush=True)
        if pile.outcome != "completed":
            return 3 if pile.outcome == "error" else 1
        with Source() as source:
            if self.best_predictions:
                if pile.tasks is None:
                    raise UsageError(f"{pile.id} is a combination, and ranks nothing. Name a comparison.")
                lines = (json.dumps(_prediction(source, task)) + "\n" for task in pile.tasks)
                write_atomically(self.best_predictions, "".join(lines).encode())
            if self.mbox or self._checkout:
                self._write_series(source, pile)
        return int(any(not each.is_covered for each in pile.left_out or ()))

    def _write_series(self, source: Source, pile: Pile) -> None:
        if not (series := source.series(pile.id)).commits:
            print("patchwall: No patch was accepted, so nothing is written.", file=sys.stderr)
            return
        if self.mbox:
            write_atomically(self.mbox, b"".join(mbox(series)))
        if self._checkout and self.branch:
            write_branch(self._checkout, self.branch, series, pile.id)
            print(f"The branch {one_line(self.branch)} holds the accepted patches.", file=sys.stderr)


def _prediction(source: Source, task: Ranking) -> dict[str, str]:
    best = source.get(task.ranked[0].id)
    return {
        "instance_id": best.labels.get("instance_id", task.task),
        "model_name_or_path": best.labels.get("agent", "unknown"),
        "model_patch": (source.diff(best.id) or b"").decode("utf-8", "surrogateescape"),
    }
