"""Which patches to compare or combine."""

from pydantic import Field

from patchwall_core.records import Input, Text

MAX_PATCHES, MAX_RIVALS, MAX_COMBINED = 10_000, 500, 500


class PileRequest(Input):
    ids: tuple[Text, ...] = ()
    batch: Text | None = None
    """In place of `ids`."""
    tenant: Text | None = None
    """For an admin key, if several tenants have a batch of that name."""
    idempotency_key: Text | None = Field(default=None, max_length=200)


class CombineRequest(PileRequest):
    base: Text = "HEAD"
    """The revision to combine the patches on."""


class AcceptRequest(Input):
    tests: tuple[Text, ...] = Field(min_length=1)
    """Ids of the tests whose changed expectations are meant."""
