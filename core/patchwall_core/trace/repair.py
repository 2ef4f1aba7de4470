"""A patch's place in a chain of repair rounds."""

from patchwall_core.records import Record


class Repair(Record):
    pass
