"""What both ways of comparing calls share."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Calling
from patchwall_worker.runners.requests import Shell
from patchwall_worker.workbench import Workbench


@dataclass
class Session:
    bench: Workbench
    calling: Calling
    edits: Mapping[Edit, Edit]
    """Each in the repository's paths, and in the project's."""
    completed: bool = True

    @property
    def paths(self) -> tuple[str, ...]:
        """The files whose calls a run of the tests should record."""
        return tuple(map(self.bench.project.outer_path, self.calling.files))

    @property
    def seconds(self) -> float:
        return self.bench.context.trace.config.behaviour.seconds

    def shell(self, tree: Tree) -> Shell:
        return self.bench.project.shell(self.bench.sandbox_for(tree), time.monotonic() + self.seconds)
