"""Chooses the job that runs the project's tests, and makes the recipe from it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath

from patchwall.intake.ci import github, gitlab, linters, needs, package_scripts, servers, suites
from patchwall.intake.ci.following import NODE_MANAGERS, commands_of, script_call
from patchwall.intake.ci.jobs import (
    MOST_VARIANTS,
    Job,
    Skipped,
    Unfollowable,
    is_known,
    like,
    place_of,
    shown,
)
from patchwall.intake.ci.preparations import preparation
from patchwall.intake.ci.recipe import UNKNOWN_STEP, Omission, Recipe, Value
from patchwall.intake.ci.shell import Command
from patchwall.intake.ci.sources import Sources
from patchwall_core.config import TYPECHECK, Config
from patchwall_core.text import one_line, storable
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import Scalar
from patchwall_worker.languages.python.asked import Asked

MOST_CHECKS, MOST_VALUES, FEW_VARIANTS = 6, 200, 2
_PUBLISHES = re.compile(
    r"(twine upload|(npm|pnpm|yarn( npm)?|bun|cargo|poetry|uv|flit|hatch|pdm|changeset|lerna|vsce|jsr)"
    r" (-\S+ )*publish|(docker|git|helm) push|gh release (create|upload)|semantic-release|goreleaser release"
    r"|mvnw? .*deploy|gradlew? .*publish(?!ToMavenLocal)\w*|terraform apply|scp"
    r"|(mkdocs|fly|flyctl|firebase|wrangler) \S*deploy)(?!.*--dry-run)( |$)"
)
_DOWNLOADS = re.compile(
    r"(curl|wget) (?!.*(localhost|127\.0\.0\.1))|git (clone|fetch|lfs)"
    r"|docker(-compose)? (?!(compose )?(-f \S+ )*(down|logs|ps|pull)\b)"
    r"|(playwright|cypress) install|(add-apt|apt-add)-repository|(snap|brew|conda|mamba|micromamba) "
    r"|pip install .*(git\+|https?://)"
)
_HARMLESS = re.compile(
    r"(echo|printf|set|true|exit|test|\[\[?|ls|cat|pwd|env|which|uname|sleep|date|chmod|rm|git|grep|tee|pip|apt|apt-get"
    r"|corepack|coverage|tox|nox|make|rustup|cargo|go|cmake|mvnw?|gradlew?|uv|poetry|pdm|virtualenv|venv|activate"
    r"|:|docker(-compose)?|mkdir|hatch|dirname|sort|xargs|awk|sed|head|tail|nvm|systemctl|service"
    r"|pg_isready|build|twine|mkdocs|setup\.py)( |$)|.* (--version|-[vV]|venv)$|python\S* setup\.py"
    r"|(npm|pnpm|yarn|bun)($| -| (run )?"
    r"(i|ci|(clean-)?install|add|config|set|ls|list|cache|store|\S*(build|compile)\S*)( |$))"
)
"""They only inform, or they install and build, which we do in our own way."""
_BUILDS = re.compile(r"build|compile|bundle")
_UNUSUAL = re.compile(
    r"(?<![a-z])(e2e|nightly|bench\w*|fuzz\w*|smoke|docs?|examples?|downstream|min(imum|imal)?|lowest|oldest|dev|beta"
    r"|legacy|experimental|release|publish|deploy|canary|pypy\w*|musl|alpine|arm\w*|wasm|browsers?|deno|bun|msrv|miri|cross|free-?threaded|\w*san)(?![a-z])",
    re.I,
)


@dataclass(frozen=True)
class _Run:
    """A job with its commands followed."""

    job: Job
    commands: list[Command]
    flat: list[Command]
    tests: list[Command]
    """The commands that run this project's tests."""

    @property
    def deploys(self) -> bool:
        return self.job.deploys or any(_PUBLISHES.match(each.line[:500]) for each in self.flat)

    @property
    def is_unusual(self) -> bool:
        return bool(_UNUSUAL.search(f"{self.job.name} {self.job.variant} {self.job.name.path}"))

    def downloads(self, command: Command) -> bool:
        """A step that starts one of the job's servers does so too, but we have our own."""
        places = {place_of(service.image) for service in self.job.services}
        return bool(_DOWNLOADS.match(command.line[:500])) and place_of(command.source) not in places

    @cached_property
    def test(self) -> Command:
        return next(filter(suites.is_runner, self.tests), self.tests[0])

    @cached_property
    def steps(self) -> list[Command]:
        return list(self._steps(self.commands))

    @cached_property
    def before(self) -> list[Command]:
        return list(takewhile(lambda each: each is not self.test, self.steps))

    def _steps(self, commands: Iterable[Command]) -> Iterator[Command]:
        """A package's script is one step, and another environment of tox or nox is no step at all."""
        for command in commands:
            if command is self.test or command.program in NODE_MANAGERS or not command.parts:
                yield command
            elif command.program not in ("tox", "nox") or any(each is self.test for each in command.walk()):
                yield from self._steps(command.parts)


def recipe_of(base: Tree, root: str, toolchain: str) -> Recipe:
    try:
        try:
            recipe = _recipe(Sources(base), root, toolchain)
        except Unfollowable:
            recipe = _recipe(Sources(base, FEW_VARIANTS), root, toolchain)
        Config.model_validate(recipe.table())
    except Unfollowable as unfollowable:
        return Recipe(why_not=one_line(str(unfollowable), 300))
    except Exception as error:  # Whatever these files hold, detection can still test the project.
        return Recipe(
            why_not=f"The CI's files have a shape that we do not know ({one_line(repr(error), 120)})."
        )
    return recipe


def _recipe(sources: Sources, root: str, toolchain: str) -> Recipe:
    every = [_run(sources, job, root, toolchain) for job in (*github.jobs(sources), *gitlab.jobs(sources))]
    runs = [run for run in every if not run.deploys]
    found: list[Value | Skipped] = [*sources.unread]
    found += [Skipped(run.job.name, "it publishes or deploys") for run in every if run.deploys and run.tests]
    if not (testing := [run for run in runs if run.tests] or list(_by_name(runs, root))):
        why_not = "No Linux job that runs for a push or a pull request was seen to run this project's tests."
        return Recipe(skipped=_omissions(found), why_not=why_not)
    chosen = min(testing, key=lambda run: _rank(run, toolchain))
    base, job, project = sources.tree, chosen.job, sources.tree.subtree(root)
    found += needs.runtime(project, toolchain, job, [run.job for run in testing])
    found += needs.packages([each for each in chosen.before if not each.needs_secret])
    found += _requirements_and_checks(base, root, toolchain, chosen, runs)
    found += needs.variables(job, chosen.test)
    found += [*needs.services(job, root), *_steps(base, root, chosen), *job.skipped]
    tests = [test for run in testing for test in run.tests]
    if sources.most_variants < MOST_VARIANTS:  # The variants that were not read may run other tests.
        why = "the matrices are too large to read, so its arguments were not taken"
        found.append(Skipped(like(chosen.test.source, chosen.test.line), why))
    else:
        found += suites.arguments(base, root, toolchain, chosen.test, tests)
        if toolchain == "node":
            plain = [test for run in testing if _can_be_matched(run, chosen) for test in run.tests]
            found += package_scripts.scripts(sources, root, chosen.tests, plain, tests)
    values: dict[object, Value] = {}
    for value in (each for each in found if isinstance(each, Value)):
        is_list_of_words = value.keys[-1] == "args"
        values.setdefault(
            (value.keys, len(values) if is_list_of_words else value.is_item and value.value), value
        )
    if len(values) > MOST_VALUES:
        raise Unfollowable(f"The job at {place_of(job.name)} has more than {MOST_VALUES} settings.")
    variant = f" ({one_line(shown(job.variant), 60)})" if job.variant else ""
    name = storable(f"`{one_line(job.name, 60)}`{variant} at {place_of(job.name)}")
    return Recipe(name, tuple(values.values()), _omissions(found))


def _run(sources: Sources, job: Job, root: str, toolchain: str) -> _Run:
    commands = list(commands_of(sources, job, root))
    tests = [test for command in commands for test in suites.tests_in(command, toolchain)]
    own = [test for test in tests if not root or f"{suites.folder_of(test)}/".startswith(f"{root}/")]
    run = _Run(job, commands, [each for command in commands for each in command.walk()], own)
    if own:
        job.services += servers.added(
            sources.tree, job.services, [c for c in run.before if not c.needs_secret]
        )
    return run


def _by_name(runs: Iterable[_Run], root: str) -> Iterator[_Run]:
    """A job that is named for tests and has a server for them runs them, whatever its last task is called."""
    for run in runs:
        is_named = suites.NAMES_TESTS.search(run.job.name.lower()) and not run.is_unusual
        is_served = any(service.kind for service in run.job.services)
        tasks = [
            c
            for c in run.commands
            if c.folder == root and not (_HARMLESS.match(c.line[:500]) and not c.parts)
        ]
        tasks += [Command(("",), run.job.name, folder=root)] * (not run.job.steps)
        if is_named and is_served and tasks and not any(map(suites.is_runner, run.commands)):
            yield replace(run, tests=tasks[-1:])


def _can_be_matched(run: _Run, chosen: _Run) -> bool:
    kinds = [{service.kind for service in each.job.services} for each in (run, chosen)]
    is_served = kinds[0] <= kinds[1] - {None} and not any(map(run.downloads, run.flat))
    # Further scripts often test what has been built.
    earlier = takewhile(lambda each: each is not run.tests[-1], run.steps)
    builds = any(each.program in NODE_MANAGERS and _BUILDS.match(script_call(each)[1]) for each in earlier)
    return is_served and not builds and (run is chosen or not run.is_unusual)


def _rank(run: _Run, toolchain: str) -> tuple[int, ...]:
    """The plainest job comes first, and among those one that has services for its tests."""
    job, releases = run.job, needs.RELEASES.get(toolchain, ())
    release = needs.release_of(job, toolchain) if releases else None
    kinds = [service.kind for service in job.services]
    return (
        run.test.may_fail,
        len(PurePosixPath(suites.folder_of(run.test)).parts),
        any(each.stays_running for each in run.before),
        release is not None and release not in releases,
        run.is_unusual,
        not any(kinds),
        not suites.is_runner(run.test),
        run.test.program in NODE_MANAGERS and script_call(run.test)[1] != "test",
        kinds.count(None) + sum(map(run.downloads, run.before)),
        len(job.skipped) + sum(each.program in ("systemctl", "service") for each in run.before),
        releases.index(release) if release in releases else 0,
    )


def _requirements_and_checks(
    base: Tree, root: str, toolchain: str, chosen: _Run, runs: Sequence[_Run]
) -> Iterator[Value | Skipped]:
    project, checks = base.subtree(root), dict[str, Value]()
    asked = Asked(project) if toolchain == "python" else None
    refused = list[Skipped]()
    lines: list[Scalar] = list(needs.requirements(base, root, chosen.before))
    one_of_each = {(run.job.name.path, run.job.name): run for run in reversed([chosen, *runs])}
    for run in reversed(one_of_each.values()):
        if not (places := [place for place, each in enumerate(run.flat) if linters.is_linter(each)]):
            continue
        own = list(needs.requirements(base, root, run.flat[: places[-1]]))
        installed = asked.names(own) if asked else set()
        for found in (
            each for c in run.commands for each in linters.checks(project, root, toolchain, c, installed)
        ):
            if isinstance(found, Skipped):
                refused.append(found)
            elif len(checks) < MOST_CHECKS and found.keys[1] not in (TYPECHECK, *checks):
                checks[found.keys[1]] = found
                lines += own
    yield from checks.values()
    # A script may be called twice, and only once for sure.
    taken = {(check.place, name.partition("-")[0]) for name, check in checks.items()}
    yield from (each for each in refused if (place_of(each.what), each.what.split()[0]) not in taken)
    for line in asked.not_detected(lines, str([each.value for each in checks.values()])) if asked else ():
        yield Value(("environment", "requirements"), str(line), place_of(line), is_item=True)


def _steps(base: Tree, root: str, run: _Run) -> Iterator[Value | Skipped]:
    """Each command before the tests is either taken, done in our own way, or listed."""
    for command in run.before:
        what, line = like(command.source, command.line), command.line[:500]
        if command.needs_secret and not suites.is_runner(command):
            yield Skipped(what, "it needs a secret")
        elif run.downloads(command):
            yield Skipped(what, "it downloads from outside the package registries")
        elif prepared := preparation(base, root, run.job, command, run.test):
            yield Value(("test", "prepare"), prepared, place_of(what), is_item=True)
        elif is_known(command.program) and not (
            _HARMLESS.match(line) or any(map(linters.is_linter, command.walk())) or suites.is_runner(command)
        ):
            yield Skipped(what, UNKNOWN_STEP)


def _omissions(found: Iterable[Value | Skipped]) -> tuple[Omission, ...]:
    skipped = (each for each in found if isinstance(each, Skipped))
    listed = (Omission(one_line(shown(s.what), 70), s.why, one_line(place_of(s.what))) for s in skipped)
    return tuple(dict.fromkeys(listed))[:MOST_VALUES]
