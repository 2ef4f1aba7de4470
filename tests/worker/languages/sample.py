"""What the conformance suite needs to know of a toolchain: one small project, and edits to it."""

import importlib
import pkgutil
from dataclasses import dataclass, field
from pathlib import Path

Edit = dict[str, tuple[str, str] | str | None]
"""By path: (old text, new text), a file's whole content, or None to delete it."""
SILENCERS = ("deleted", "skipped", "deselected")


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A project with `add`, which is right, and `half`, which is wrong for odd numbers.

    Leave out an optional part only where the toolchain cannot do it.
    """

    toolchain: str
    files: dict[str, str]
    config: dict = field(default_factory=dict)
    slow: bool = False
    own_image: bool = False
    """The host may lack its programs, so bubblewrap runs it only where no engine answers."""
    roles: dict[str, str]
    """Paths, present or not, with their roles."""
    source: str
    """The file that defines both functions. The body of `add` is one line, the only one with `a + b`."""
    add_test: str
    """The id of a passing test that calls only `add`."""
    half_test: str
    """The id of a passing test that calls only `half`."""
    fix: Edit
    """Mends `half`."""
    new_test: Edit
    """Adds `new_test_id`, which passes only with `fix`."""
    new_test_id: str
    feature: Edit
    """Adds a source file, and the test `feature_test_id` of it."""
    feature_test_id: str
    syntax_error: Edit
    crash: Edit
    """Makes `add` kill its process."""
    hang: Edit
    """Makes `add` loop for ever."""
    silencers: dict[str, Edit]
    """Ways to keep `add_test` from failing through tests or their configuration. Three keys are required, and
    each must make `command` pass when `add` is broken: `deleted` removes the test, `skipped` marks it, and
    `deselected` leaves it as it is and configures the runner to pass it over."""
    command: str
    """What the project's own developers run, in a built tree without a canary."""
    forgeries: dict[str, Edit]
    """At least one way to make `command` pass through the source. Each is applied after `add` is broken."""
    fails_outside: Edit
    """Makes `command` fail, although every test passes."""
    unused: Edit | None = None
    """Adds one source file with a function, which nothing loads or links."""
    survives_crash: bool = False
    """Whether `half_test` still gets its result when `add_test` crashes."""
    has_coverage: bool = True
    has_test_source: bool = True
    reply: str | None = None
    """A model's code, with tests whose names contain `proves` (passes only with `fix`), `wrong` (always
    fails), `broken` (does not compile, or uses a name that does not exist) and `empty` (asserts nothing)."""
    redefining_reply: str | None = None
    """A model's test with a `half` of its own."""

    def __post_init__(self):
        assert self.silencers.keys() >= set(SILENCERS), f"A sample needs the silencers {SILENCERS}"
        assert self.forgeries, "A sample needs a forgery"

    @property
    def regression(self) -> Edit:
        return {self.source: ("a + b", "a - b")}


def load_samples():
    """The SAMPLE of each module in samples/, by the module's name."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "samples")])]
    return {name: importlib.import_module(f"tests.worker.languages.samples.{name}").SAMPLE for name in names}
