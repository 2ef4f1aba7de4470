"""Each project of a repository that holds several, and what the patch has to do with it."""

from pydantic import Field

from patchwall_core.config import Config
from patchwall_core.records import Record, Text
from patchwall_core.text import storable
from patchwall_core.trace.evidence import Evidence
from patchwall_core.trace.mends import Mend


class Part(Record):
    name: Text
    """Its folder, or `.` for the top. A folder's second project adds its toolchain: `web (node)`."""
    config: Config | None = None
    """Absent if it is not tested, because the patch does not affect it or `skip_projects` names it."""
    fallback: Config | None = Field(default=None, exclude_if=lambda config: config is None)
    """Until the verdict: `config` without what the base's CI says."""
    paths: tuple[Text, ...] = ()
    """The changed files that are its own."""
    uses: tuple[Text, ...] = ()
    """Changed files outside it that it may depend on."""
    mends: tuple[Mend, ...] = ()
    evidence: Evidence = Field(default_factory=Evidence)
    """What its own runs showed. The trace's evidence is the sum of these."""
    obstacle: Text = ""
    """Why it could not be set up or run on the base."""

    def select(self, paths: list[str], *, used: bool = True) -> list[str]:
        """Those of the changed paths that concern it."""
        mine = {*self.paths, *(self.uses if used else ())}
        return [path for path in paths if storable(path) in mine]


def in_project(project: str | None, test_id: str) -> str:
    """A test's name in the whole repository, since two projects may have the same id."""
    return test_id if project is None else f"{project}: {test_id}"
