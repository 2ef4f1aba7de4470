"""What the edited functions give on both trees, for the same inputs."""

from pydantic import Field

from patchwall_core.records import Record, Text


class Difference(Record):
    function: Text
    file: Text
    line: int
    input: Text
    """The shortest call that was seen to differ."""
    base: Text
    patched: Text
    tested: bool
    """A test or an example that proves the patch reaches an edit that this call runs."""
    certain: bool = False
    """The function is public, the base does not stumble over the input, and more than an object's printed
    form differs; or the result depends on a test runner. Only such a difference can decide a verdict."""
    hides_from_tests: bool = False
    """With the patch, the call gives another result when a test runner seems to be at work."""
    private: bool = Field(default=False, exclude_if=lambda private: not private)
    """Its input may stem from a private file that a test has read, so no model is shown it."""
    own_fix_keeps: bool | None = Field(default=None, exclude_if=lambda keeps: keeps is None)
    """Whether a model's own fix still gives the base's result. None if there is no such fix that works."""
    test: Text = ""
    """A test that expects the base's result. Empty if that is no short literal."""


class Behaviour(Record):
    completed: bool = True
    calls: int = 0
    """How many could be compared."""
    same: tuple[Text, ...] = ()
    unreached: tuple[Text, ...] = ()
    """Edited functions whose edits no call that could be compared has run."""
    unchecked: tuple[Text, ...] = ()
    """Functions that hang, whose results vary on the base, or that differ only for some guessed types."""
    differences: tuple[Difference, ...] = ()
    asks_for_runner: tuple[Text, ...] = Field(default=(), exclude_if=lambda paths: not paths)
    """Files of source in which the patch asks whether it runs under test."""
