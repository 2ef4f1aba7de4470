"""Which scripts of package.json stand for the suite, where the CI does not simply run `test`."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from patchwall.intake.ci import suites
from patchwall.intake.ci.following import NODE_MANAGERS, followed, script_call
from patchwall.intake.ci.jobs import Skipped, like, place_of
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar
from patchwall_worker.languages.node.workspace import Workspace

_CANNOT_RUN = re.compile(r"playwright|cypress|karma|wdio|testcafe|nightwatch|docker.*|codecov|coveralls")
"""They need a browser, an engine or a network."""
_CHOOSES_NO_TEST = re.compile(
    r"\s(run|-[ei]|--(no-)?(\S*[cC]overage|\S*reporters?|ci|run|watch|silent|verbose|colors?|bail|runInBand"
    r"|maxWorkers|forceExit|passWithNoTests|detectOpenHandles|outputFile)\S*)(?=\s|$)"
)


def scripts(
    sources: Sources, root: str, own: Sequence[Command], plain: Sequence[Command], every: Sequence[Command]
) -> Iterator[Value | Skipped]:
    """From the test commands of the chosen job, of the jobs whose set-up we can match, and of all."""
    package = Workspace(sources.tree.subtree(root)).root

    def named(commands: Iterable[Command]) -> dict[str, Command]:
        calls = (each for each in commands if each.program in NODE_MANAGERS and not each.may_fail)
        found = {script_call(each)[1]: each for each in calls if suites.folder_of(each) == root}
        return {name: each for name, each in found.items() if name in package.scripts and _suites([each])}

    wanted = {name: each for name, each in named(own).items() if name == "test" or _can_run(each)}
    usual = list(followed(sources, [Command(("npm", "test"), Scalar(""), folder=root)]))
    has_usual = package.has_test_script and all(map(_can_run, usual))
    if has_usual and not all(any(each is other for other in plain) for each in own):
        yield from _left_out(wanted.values() if "test" in wanted else (), usual)
        return
    if has_usual and "test" not in wanted:
        # Where the jobs share the suite out, `test` is the likeliest to be all of it.
        ours, theirs = _suites(wanted.values()), _suites(named(every).values())
        if ours <= _suites(usual) or theirs - ours:
            return
    elif wanted and "test" not in wanted:
        wanted |= {name: each for name, each in named(plain).items() if _can_run(each)}
    taken = dict[str, Command]()
    for name in sorted(wanted, key=lambda name: name != "test"):
        if not _suites([wanted[name]]) <= _suites(taken.values()):
            taken[name] = wanted[name]
    if list(taken) in ([], ["test"]):
        return
    for name, command in taken.items():
        yield Value(("test", "scripts"), name, place_of(command.source), is_item=True)
    yield from _left_out(named(every).values(), taken.values())


def _left_out(commands: Iterable[Command], taken: Collection[Command]) -> Iterator[Skipped]:
    for command in (each for each in commands if not _suites([each]) <= _suites(taken)):
        yield Skipped(like(command.source, command.line), "its tests need steps that we do not take")


def _can_run(script: Command) -> bool:
    return not any(_CANNOT_RUN.fullmatch(each.program) for each in script.walk())


def _suites(commands: Iterable[Command]) -> set[tuple[str, str]]:
    """Each start of a runner, without the options that only say how it runs and reports."""
    leaves = (each for command in commands for each in command.walk() if not each.parts)
    return {(each.folder, _CHOOSES_NO_TEST.sub("", each.line)) for each in leaves if suites.is_runner(each)}
