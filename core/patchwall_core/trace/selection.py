"""How much of the suite a patch called for."""

from patchwall_core.records import Record, Text
from patchwall_core.text import counted, one_line


class Selection(Record):
    ran: int
    """The tests that were chosen to run. A run that stops at a failure may not get to them all."""
    of: int
    why: Text

    @property
    def sentence(self) -> str:
        return f"Selected {self.ran:,} of {counted(self.of, 'test')}. {one_line(self.why, 600)}"
