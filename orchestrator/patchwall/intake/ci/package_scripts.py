"""Which scripts of package.json stand for the suite, where the CI does not simply run `test`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from patchwall.intake.ci import linters, suites
from patchwall.intake.ci.following import NODE_MANAGERS, followed, script_call
from patchwall.intake.ci.jobs import Skipped, like, place_of
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar
from patchwall_worker.languages.node.workspace import Workspace

_CANNOT_RUN = re.compile(
    r"^(playwright|cypress|karma|wdio|testcafe|nightwatch|docker\S*|codecov|coveralls)( |$)"
    r"| --(changed\w*|onlyChanged|lastCommit|shard)\b"
)
"""They need a browser, an engine, a network, the history or the CI's other machines."""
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
        own = {name: each for name, each in found.items() if name in package.scripts}
        return {
            n: each for n, each in own.items() if n == "test" or (suites.is_runner(each) and _can_run(each))
        }

    wanted, usual = named(own), list(followed(sources, [Command(("npm", "test"), Scalar(""), folder=root)]))
    has_usual = package.has_test_script and all(map(_can_run, usual))
    if "test" in wanted:
        wanted = wanted if _is_among(own, plain) else {"test": wanted["test"]}
    elif has_usual:
        # Where the jobs share the suite out, `test` is the likeliest to be all of it.
        is_all = _suites(every) <= _suites(wanted.values()) and _is_among(own, plain)
        wanted = wanted if is_all and not _suites(wanted.values()) <= _suites(usual) else {}
    else:
        wanted |= named(plain)
        # Without these scripts the runner is started on everything, which may be what the rest amounts to.
        wanted = wanted if _suites(filter(_can_run, [*own, *plain])) <= _suites(wanted.values()) else {}
    taken = dict[str, Command]()
    for name in sorted(wanted, key=lambda name: name != "test"):
        if name == "test" or not _suites([wanted[name]]) <= _suites(taken.values()):
            taken[name] = wanted[name]
    for name, command in taken.items() if list(taken) != ["test"] else ():
        yield Value(("test", "scripts"), name, place_of(command.source), is_item=True)
    for command in (own if "test" in taken else every) if taken else ():
        if suites.is_runner(command) and not _suites([command]) <= _suites(taken.values()):
            yield Skipped(like(command.source, command.line), "it is not among the test scripts that we run")


def _is_among(commands: Sequence[Command], others: Sequence[Command]) -> bool:
    return set(map(id, commands)) <= set(map(id, others))


def _can_run(script: Command) -> bool:
    return not (script.needs_secret or any(_CANNOT_RUN.search(each.line[:500]) for each in script.walk()))


def _suites(commands: Iterable[Command]) -> set[tuple[str, ...]]:
    """Each start of a runner, without the options that only say how it runs and reports.

    Where a command shows no runner, all but its linters may start one.
    """
    found = set[tuple[str, ...]]()
    for command in commands:
        leaves = [each for each in command.walk() if not (each.parts or linters.is_linter(each))]
        for each in list(filter(suites.is_runner, leaves)) or leaves:
            variables = sorted(map("=".join, each.variables.items() - command.variables.items()))
            found.add((each.folder, _CHOOSES_NO_TEST.sub("", each.line[:500]), *variables))
    return found
