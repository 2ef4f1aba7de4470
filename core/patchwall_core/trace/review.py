"""What the lenses found. It orders a person's attention and never decides a verdict."""

from patchwall_core.records import Record


class Review(Record):
    pass
