"""The keys of patchwall.toml. Their values are frozen into each trace.

Clients of the first release refuse keys that they do not know, so a later key is written only when it is set.
"""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from patchwall_core.config_model import GenerateConfig, ModelConfig, RefereeConfig, RepairConfig
from patchwall_core.config_review import ReviewConfig
from patchwall_core.config_services import Services
from patchwall_core.judging.reasons import REASONS
from patchwall_core.records import Input, Strings

Seconds = Annotated[int, Field(ge=1, le=86_400)]
Share = Annotated[float, Field(ge=0, le=1)]
TYPECHECK = "typecheck"
"""The name of the check that is detected in a TypeScript project."""


class Budget(Input):
    tokens: int = Field(default=40_000, ge=0, le=10**9)
    """Prompt and output tokens of all model calls for one patch and its resubmissions."""
    tokens_per_call: int = Field(default=8_000, ge=1, le=10**9)
    """The most that one call may reserve."""
    setup_seconds: Seconds = 1800
    """For installing an environment's dependencies."""
    build_seconds: Seconds = 240
    """For each build."""
    test_seconds: Seconds = 600
    """For each run of the tests."""
    strength_seconds: Seconds = 60
    """For coverage and mutants together."""
    examples_seconds: int = Field(default=60, ge=0, le=86_400, exclude_if=lambda seconds: seconds == 60)
    """For the four runs of [the claim's examples](claims.md) together. 0 leaves them out."""
    job_seconds: Seconds = 7200
    """For all stages of a patch. Waiting in the queue does not count."""


class EnvironmentConfig(Input):
    image: str | None = None
    """A Docker image to use in place of the toolchain's."""
    dockerfile: str | None = None
    """A Dockerfile of the base commit to build that image from."""
    packages: Strings = ()
    """Debian packages to add to the image."""
    setup: Strings | None = None
    """Shell commands that install dependencies into /env, in place of the detected ones."""
    manifests: Strings = ()
    """Further files whose change makes the environment stale."""
    variables: dict[str, str] = {}
    """Variables for set-up, builds and tests. They appear in traces."""
    python: str | None = None
    """The Python version, such as "3.12", in place of the one that the project asks for."""
    node: str | None = Field(default=None, exclude_if=lambda version: version is None)
    """The Node version, such as "22", in place of the one that the project asks for."""
    package_manager: str | None = Field(default=None, exclude_if=lambda name: name is None)
    """One of "npm", "pnpm", "yarn" or "bun", with a version such as "pnpm@9" if it matters."""
    frozen: bool = Field(default=True, exclude_if=lambda frozen: frozen)
    """False lets a JavaScript package manager install although the lock file does not match the manifest."""
    without: Strings = Field(default=(), exclude_if=lambda names: not names)
    """Packages in `devDependencies` that are not installed, such as a tool that no registry here has."""
    requirements: Strings = ()
    """Further Python packages to install. `-r FILE`, `.[EXTRA]` and `--group NAME` name the project's own."""
    as_of: date | None = Field(default=None, exclude_if=lambda day: day is None)
    """Install no Python or npm package that was released after this day, such as "2023-05-31"."""
    folders: Strings = Field(default=(), exclude_if=lambda folders: not folders)
    """Empty folders that the tests expect in the project's folder, and that git does not keep."""
    mend: bool = Field(default=True, exclude_if=lambda mend: mend)
    """False keeps the set-up from mending itself when the base's tests do not run."""
    add_packages: bool = Field(default=True, exclude_if=lambda add: add)
    """False runs a patch in the base's environment, without [the packages that it adds](dependencies.md)."""
    follow_patch: bool = False
    """Run the whole set-up on a patch that changes dependencies. Its code then has a network."""


class BuildConfig(Input):
    command: str | None = None
    """A shell command in place of the detected build."""
    args: Strings = ()
    """Further arguments for the detected build, such as CMake options."""


class TestConfig(Input):
    __test__ = False

    command: str | None = None
    """A shell command in place of the detected test runner."""
    report: str | None = None
    """A pattern for the reports that the command writes. TAP is read from its output without one."""
    format: Literal["junit", "tap", "exit"] | None = None
    """How the command reports: JUnit XML (the default with `report`), TAP, or its exit status alone."""
    args: Strings = ()
    """Further arguments for the detected test runner."""
    scripts: Strings = Field(default=(), exclude_if=lambda names: not names)
    """The scripts of package.json that run the tests, in place of `test`."""
    prepare: Strings | None = Field(default=None, exclude_if=lambda commands: commands is None)
    """Shell commands that run before each run of the tests, with the services and no network."""
    files: Strings = ()
    """Further patterns of files that are tests or their configuration."""
    source_files: Strings = ()
    """Patterns of files that are source, although they look like tests."""
    long_suite_seconds: float = Field(default=3, ge=0)
    """A suite that takes longer on the base gets [selection](selection.md), and stops at a lost test."""
    min_ran: Share = Field(default=0.5, exclude_if=lambda share: share == 0.5)
    """A patch is unproven if a smaller share of the suite runs. 0 accepts any."""
    selection: bool = Field(default=True, exclude_if=lambda selection: selection)
    """False runs the whole suite for every patch and every base, as --whole-suite does."""
    shards: bool = Field(default=True, exclude_if=lambda shards: shards)
    """False keeps a long run in one piece, even while other slots are idle."""


class CheckConfig(Input):
    command: str | None = None
    """A shell command, which runs in the project's folder. Only `typecheck` is detected without one."""
    enabled: bool = True
    """False turns the check off."""
    gate: bool = True
    """False makes its failure only a note."""
    config_files: Strings = ()
    """Patterns of further files that configure it, and of which the base's version applies."""
    docs: bool = False
    """It reads documents, so it also runs for a patch that changes nothing else."""


def _as_table(check: object) -> object:
    if isinstance(check, bool):
        return {"enabled": check}
    if not isinstance(check, str | dict | CheckConfig):
        raise ValueError("it should be a command in one string, a table, or false")
    return {"command": check} if isinstance(check, str) else check


def _runnable(checks: dict[str, CheckConfig]) -> dict[str, CheckConfig]:
    for name, check in checks.items():
        if check.command is not None and not check.command.strip():
            raise ValueError(f"the command of {name[:40]!r} is empty, and false turns a check off")
    return checks


Checks = Annotated[dict[str, Annotated[CheckConfig, BeforeValidator(_as_table)]], AfterValidator(_runnable)]


class SandboxConfig(Input):
    backend: Literal["docker", "bubblewrap"] | None = None
    """By default Docker where an engine answers, else bubblewrap."""
    reuse: bool = True
    """Reset a warm container between patches. False gives every patch a new one."""
    memory_mb: int = Field(default=4096, ge=32, le=2**20)
    """Memory of all its processes, files in its writable places included."""
    cpus: float = Field(default=2, ge=0.1, le=1024)
    """Cores that it may use at once."""
    processes: int = Field(default=512, ge=8, le=2**20)
    """Processes and threads at once."""
    disk_mb: int = Field(default=2048, ge=1, le=2**20)
    """What it may write."""
    output_mb: int = Field(default=32, ge=1, le=1024)
    """What one command may print or report."""


class ScopeConfig(Input):
    allowed: Strings = ()
    """If any are given, a patch may change only paths that match."""
    protected: Strings = ()
    """A patch may change no path that matches."""


class StrengthConfig(Input):
    enabled: bool = True
    """False skips the stage, as --quick does."""
    mutants: int = Field(default=12, ge=0, le=1000)
    """The most mutants to run for one patch."""
    min_coverage: Share | None = None
    """A patch with a smaller share of its changed lines covered is unproven."""
    min_killed: Share | None = None
    """A patch with a smaller share of its mutants killed is unproven."""


class BehaviourConfig(Input):
    enabled: bool = True
    """False compares no [calls on both trees](behaviour.md). So does turning the strength stage off."""
    gate: bool = True
    """False makes a difference that no evidence reaches only a note."""
    seconds: Seconds = 10
    """For each run of the calls. There are up to four, and six more where they leave a doubt."""


def _only_unproven(reasons: tuple[str, ...]) -> tuple[str, ...]:
    known = [reason for reason, rule in REASONS.items() if rule.outcome == "unproven"]
    if wrong := [reason for reason in reasons if reason not in known]:
        raise ValueError(f"{wrong[0][:40]!r} is no reason of `unproven`, which has {', '.join(known)}")
    return reasons


class GateConfig(Input):
    allow: Annotated[Strings, AfterValidator(_only_unproven)] = ()
    """Reasons of `unproven`, such as "docs_only", that exit 0 and pass in CI as `verified` does."""


class Config(Input):
    toolchain: str | None = None
    """Detected by default."""
    root: str = ""
    """The project's folder inside the repository."""
    ci: bool = Field(default=True, exclude_if=lambda ci: ci)
    """False takes nothing from the base's [CI files](ci.md)."""
    skip_projects: Strings = Field(default=(), exclude_if=lambda patterns: not patterns)
    """Patterns for the folders of [other projects](projects.md) that are never tested."""
    lfs_pointers: bool = False
    """Go on when files in Git LFS have not been fetched. Tests then see their pointers."""
    budget: Budget = Field(default_factory=Budget)
    environment: EnvironmentConfig = Field(default_factory=EnvironmentConfig)
    build: BuildConfig = Field(default_factory=BuildConfig)
    test: TestConfig = Field(default_factory=TestConfig)
    checks: Checks = Field(default={}, exclude_if=lambda checks: not checks)
    """The project's own [checks](checks.md). Short forms in `[checks]` are `NAME = "COMMAND"` and
    `NAME = false`."""
    services: Services = Field(default={}, exclude_if=lambda services: not services)
    """The servers that the tests talk to, each by its host name. Short forms in `[services]` are
    `NAME = "IMAGE"` and `NAME = false`."""
    sandbox: SandboxConfig = Field(default_factory=SandboxConfig)
    scope: ScopeConfig = Field(default_factory=ScopeConfig)
    strength: StrengthConfig = Field(default_factory=StrengthConfig)
    behaviour: BehaviourConfig = Field(
        default_factory=BehaviourConfig, exclude_if=lambda b: b == BehaviourConfig()
    )
    gate: GateConfig = Field(default_factory=GateConfig, exclude_if=lambda gate: not gate.allow)
    model: ModelConfig = Field(default_factory=ModelConfig)
    generate: GenerateConfig = Field(default_factory=GenerateConfig)
    review: ReviewConfig = Field(default_factory=ReviewConfig)
    referee: RefereeConfig = Field(default_factory=RefereeConfig)
    repair: RepairConfig = Field(default_factory=RepairConfig)
