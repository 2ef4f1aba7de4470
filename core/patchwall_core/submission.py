"""What a caller hands in."""

from typing import Any, Literal

from pydantic import Field

from patchwall_core.records import Input, Text


class HiddenChecks(Input):
    """Laid over the tree last and run on both trees. Never shown to a model or a submitter."""

    files: dict[str, bytes] = {}
    """Content by path in the repository. Those that are tests are run."""
    commands: tuple[str, ...] = ()
    """Shell commands that must exit 0 with the patch."""
    tests: tuple[str, ...] = ()
    """Ids of the tests in `files` that must pass. By default all must."""

    def __bool__(self) -> bool:
        return bool(self.files or self.commands)


class Contract(Input):
    """What reviewers are told besides the claim."""

    reproduce: tuple[Text, ...] = ()
    """Shell commands, run in the sandbox, whose output reviewers see."""
    invariants: tuple[Text, ...] = ()
    out_of_scope: tuple[Text, ...] = ()


class Refusal(Input):
    """Why a patch's file was left unread. It gets its trace all the same."""

    reason: Literal["unreadable_patch", "patch_too_large"]
    summary: Text
    advice: Text
    sha256: str = Field(default="", pattern=r"^[0-9a-f]{0,64}$")
    size: int = Field(default=0, ge=0, le=2**53)


class Submission(Input):
    patch: bytes
    refusal: Refusal | None = None
    repo: str = "."
    """A local path or a git URL; on a cluster, the name of a registered repository."""
    base: str = "HEAD"
    name: Text = "patch"
    claim: Text | None = None
    """What the patch says it does. A mailed patch's message is the default."""
    refactoring: bool = False
    """The patch claims to change no behaviour."""
    declared_changes: tuple[Text, ...] = ()
    """Ids of tests whose expectations the submitter says have changed. Shown, and lifts nothing."""
    labels: dict[Text, Text] = {}
    priority: int = Field(default=0, ge=-100, le=100)
    """Higher runs first, within one tenant."""
    batch: Text | None = None
    parent: str | None = None
    """The id of the patch that this one tries to mend. They share one token budget."""
    idempotency_key: Text | None = None
    overrides: dict[str, Any] = {}
    """Keys of patchwall.toml given as flags. A submitter may only lower limits, and ask for a repair."""

    config: dict[str, Any] | None = None
    """Trusted callers only: used in place of the base commit's patchwall.toml."""
    accepted_changes: tuple[Text, ...] = ()
    """Trusted callers only: ids of tests whose expectations may change."""
    hidden: HiddenChecks = Field(default_factory=HiddenChecks)
    """Trusted callers only."""
    contract: Contract = Field(default_factory=Contract)
    """Its commands count from trusted callers only."""
