"""Live progress of a batch, on standard error."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from patchwall_core.text import one_line, short_name

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

SHOWN_PATCHES = 12


class Progress:
    """On a terminal, a line for each open patch. Elsewhere, only the notes of slow one-time steps."""

    def __init__(self, *, live: bool) -> None:
        self._lock = threading.Lock()
        self._open: dict[str, tuple[str, str, float]] = {}
        self._done, self._note = 0, ""
        self._live = self._make_live() if live else None

    @property
    def is_live(self) -> bool:
        return self._live is not None

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *failure: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, patch_id: str, name: str, state: str, stage: str | None) -> None:
        with self._lock:
            if state == "done":
                self._done += 1
                self._open.pop(patch_id, None)
                self._note = ""
                return
            doing = (stage or state).replace("_", " ")
            if self._open.get(patch_id, ("", ""))[1] != doing:
                self._open[patch_id] = (short_name(name, 50), doing, time.monotonic())

    def note(self, text: str) -> None:
        self._note = one_line(text)
        if not self._live:
            print(self._note, file=sys.stderr, flush=True)

    def _make_live(self) -> "Live":
        from rich.console import Console
        from rich.live import Live

        # Results go through Live only when they share its terminal.
        return Live(
            console=Console(stderr=True),
            get_renderable=self._render,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=sys.stdout.isatty(),
        )

    def _render(self) -> "RenderableType":
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        with self._lock:
            rows, done = list(self._open.values()), self._done
        table, now = Table.grid(padding=(0, 1)), time.monotonic()
        spinner = Spinner("dots", style="cyan")
        spinner.start_time = 0
        for name, doing, since in rows[:SHOWN_PATCHES]:
            table.add_row(
                spinner.render(now), Text(name), Text(doing, "cyan"), Text(f"{now - since:.0f} s", "dim")
            )
        whole = Table.grid()
        whole.add_row(table)
        status = f"{done:,} done, {len(rows):,} open" + (f". {self._note}" if self._note else "")
        whole.add_row(Text(status, "dim", no_wrap=True, overflow="ellipsis"))
        return whole
