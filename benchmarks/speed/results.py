"""The figures, as a Markdown table and as JSON."""

import json
import os
import platform
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    measure: str
    value: float | None
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    note: str = ""

    @property
    def target(self) -> str:
        if self.value is not None and self.at_most is not None:
            return f"≤ {self.at_most:g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        if self.value is not None and self.at_least is not None:
            return f"≥ {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        return ""

    @property
    def figure(self) -> str:
        if self.value is None:
            return ""
        return f"{self.value:,.{0 if self.unit in ('ms', 'MB', 'kB') else 2}f} {self.unit}"


class Results:
    """Each row is printed and saved at once, so an interrupted run keeps what it measured."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: list[dict[str, Any]] = []
        self._machine = {
            "cores": len(os.sched_getaffinity(0)),
            "architecture": platform.machine(),
            "python": platform.python_version(),
            "load_at_start": round(os.getloadavg()[0], 2),
        }
        print(", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in self._machine.items()))
        print("\n| Scenario | Measure | Result | Target | Notes |\n|---|---|--:|---|---|", flush=True)

    def add(self, scenario: str, row: Row) -> None:
        print(f"| {scenario} | {row.measure} | {row.figure} | {row.target} | {row.note} |", flush=True)
        self._rows.append({"scenario": scenario, **asdict(row)})
        self.path.write_text(json.dumps({"machine": self._machine, "rows": self._rows}, indent=1) + "\n")
