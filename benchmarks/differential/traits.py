"""A trait is something that only some projects have. It brings the edits that probe it."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.differential.project import Project


class Trait(NamedTuple):
    add: Callable[[Project], None]
    suits: Callable[[Project], object] = lambda p: True
    clashes: tuple[Callable[[Project], None], ...] = ()
    """Traits beside which the base itself would be red."""

    @property
    def name(self) -> str:
        return self.add.__name__.replace("_", " ")

    def goes_with(self, other: "Trait") -> bool:
        return other.add not in self.clashes and self.add not in other.clashes


def uses_pytest(p: Project) -> bool:
    return bool(p.tools)
