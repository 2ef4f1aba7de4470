"""Knows a command that runs tests, and which of its arguments our own runner should take."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from patchwall.intake.ci.following import NODE_MANAGERS, script_call
from patchwall.intake.ci.jobs import is_known, place_of
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command, joined
from patchwall_core.tree import Tree

_RUNNERS = {
    "python": r"py\.?test|unittest|nose(2|tests)|run_?tests\.py"
    r"|(manage\.py|setup\.py|django(-admin(\.py)?)?|hatch) test",
    "node": r"jest|vitest|_?mocha|ava|tap|tape|uvu|jasmine|borp"
    r"|(node|tsx) (\S+ )*--test|(bun|react-scripts) test",
    "go": r"\w*go test|gotest(sum)?|ginkgo",
    "rust": r"cargo (\+\S+ )?(hack (-\S+ )*)?(test|nextest|llvm-cov|tarpaulin)",
    "cpp": r"ctest",
    "jvm": r"mvnw? (\S+ )*(test|verify|package|install)|mvnw?( -\S+)*$"
    r"|gradlew? (\S+ )*(\S*[tT]est|check|build)",
}
_SKIPS_TESTS = re.compile(r"skipTests|test\.skip|-x test|--(no-run|collect-only|co|version|help)\b")
_TASK_RUNNERS = ("make", "just", "task", "tox", "nox", "poe", "invoke", "inv", "mise", "turbo", "nx", "lerna")
_TEST_SCRIPT = re.compile(r"tests?($|[:_-])")
NAMES_TESTS = re.compile(r"(?<![a-z])tests?(?![a-z])")
_PYTEST_VALUED = (
    r"-[mkpocWnr]|--(ignore(-glob)?|deselect|ds|dc|import-mode|asyncio-mode|doctest-glob|override-ini|maxfail|tb"
    r"|cov(-report|-config|-fail-under)?|junit-?xml|durations|timeout|color|dist|numprocesses|reruns|basetemp)"
)
_PYTEST_TAKEN = re.compile(
    r"--(ignore(-glob)?|deselect|ds|dc|import-mode|asyncio-mode|doctest-(glob|modules)|no-?migrations)"
)
_FLAGS = {
    "go": {"build": r"--?tags", "test": r"--?short"},
    "rust": {"build": r"-F|--(all-|no-default-)?features"},
}


def tests_in(command: Command, toolchain: str) -> list[Command]:
    """The runners that it comes down to, or itself if it is a task for tests that cannot be followed."""
    if found := [test for part in command.parts for test in tests_in(part, toolchain)]:
        # Our runner starts a package's script itself, with whatever that script sets.
        return [command] if command.program in NODE_MANAGERS and toolchain == "node" else found
    if toolchain in _RUNNERS and _runs(command, toolchain):
        return [] if _SKIPS_TESTS.search(command.line) else [command]
    if is_runner(command):
        return []
    if command.program in NODE_MANAGERS:
        return [command] * (toolchain == "node" and bool(_TEST_SCRIPT.match(script_call(command)[1])))
    is_task = command.program in _TASK_RUNNERS or "/" in command.words[0]
    named = command.line if command.program in _TASK_RUNNERS else command.program
    return [command] * bool(
        is_task and NAMES_TESTS.search(named) and not re.search("lint|install|setup", named)
    )


def _runs(command: Command, toolchain: str) -> bool:
    return bool(re.match(rf"({_RUNNERS[toolchain]})( |$)", command.line[:500]))


def is_runner(command: Command) -> bool:
    return any(_runs(part, toolchain) for part in command.walk() for toolchain in _RUNNERS)


def folder_of(command: Command) -> str:
    return script_call(command)[0] if command.program in NODE_MANAGERS else command.folder


def _parsed(words: Sequence[str], valued: str) -> tuple[list[tuple[str, ...]], list[str]]:
    """The flags, each with its value, and the other words."""
    flags, others, rest = list[tuple[str, ...]](), list[str](), list(reversed(words))
    while rest:
        if not (word := rest.pop()).startswith("-"):
            others.append(word)
        elif rest and re.fullmatch(valued, word) and not rest[-1].startswith("-"):
            flags.append((word, rest.pop()))
        else:
            flags.append((word,))
    return flags, others


def arguments(
    tree: Tree, root: str, toolchain: str, chosen: Command, every: Sequence[Command]
) -> Iterator[Value]:
    """Only what all of the CI's test commands share, so that we never run less than they do together."""
    if any(each.folder != root for each in every):
        return
    valued = _PYTEST_VALUED if toolchain == "python" else r"--?tags|-F|--features"
    parsed = [_parsed(each.words[1:], valued) for each in every]
    shared = [
        flag for flag in _parsed(chosen.words[1:], valued)[0] if all(flag in each for each, _ in parsed)
    ]
    shared = [flag for flag in dict.fromkeys(shared) if is_known("".join(flag))]
    found = {
        section: [word for flag in shared if re.fullmatch(names, flag[0].partition("=")[0]) for word in flag]
        for section, names in _FLAGS.get(toolchain, {}).items()
    }
    if toolchain == "python" and all(re.fullmatch(r"py\.?test", each.program) for each in every):
        found["test"] = [word for flag in shared if _suits_pytest(tree, flag) for word in flag]
        found["test"] += _paths(tree, root, [others for _, others in parsed])
    for section, words in found.items():
        yield from (Value((section, "args"), word, place_of(chosen.source), is_item=True) for word in words)


def _suits_pytest(tree: Tree, flag: tuple[str, ...]) -> bool:
    """One that chooses or loads tests, or a switch that the project itself defines."""
    if flag[0] in ("-m", "-k"):  # One that asks for a mark would leave out generated and hidden tests.
        return flag[-1].startswith("not ")
    if _PYTEST_TAKEN.fullmatch(flag[0].partition("=")[0]):
        return True
    own = (tree.text(path) for path in tree if posixpath.basename(path) == "conftest.py")
    definition = re.compile(rf"""["']{re.escape(flag[0])}["'][^)]{{0,200}}store_true""")
    return not re.search("network|online|internet|remote|live", flag[0]) and any(map(definition.search, own))


def _paths(tree: Tree, root: str, named: list[list[str]]) -> list[str]:
    """All that any command names, unless one runs everything or names what is not there."""
    paths = list(dict.fromkeys(joined(root, path) for each in named for path in each))
    inside = tree.subtree(root)
    paths = [posixpath.relpath(f"/{path}", f"/{root}") for path in paths]
    if not all(named) or len(paths) > 20 or not all(inside.subtree(path).entries for path in paths):
        return []
    return [path for path in paths if not any(path.startswith(f"{other}/") for other in paths)]
