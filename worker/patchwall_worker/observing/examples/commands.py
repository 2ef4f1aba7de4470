"""What a claim's commands are given, and what their output comes to."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from patchwall_core.judging.printed import steady_lines
from patchwall_core.judging.stated import StepResult
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Examples, Step

_LARGEST_FILE = 200_000
_PYTHONS_ERROR = r"^Traceback \(most recent call last\):\n(?: .*\n)++(?:\w+\.)*+(\w+)(?:: (.*))?$"
_NODES_ERROR = r"^(\w*Error)(?: \[\w+\])?: (.*)\n(?:\S.*\n){0,5} +at "
_UNCAUGHT = re.compile(f"{_PYTHONS_ERROR}|{_NODES_ERROR}", re.M)
_LACKS = re.compile(
    r"No such file|not found|not exist|ENOENT|No module named|Cannot find|ConnectionError|ENOTFOUND"
)
_OUTSIDE = re.compile(r"/(work|build|proc)\b|\.\./\.\.")


def files_for(steps: Sequence[Step], own: Mapping[str, str], base: Tree) -> dict[str, bytes]:
    """Beside the claim's own, those that its steps name. Both trees get the base's."""
    if not (own or any(step.argv for step in steps)):
        return {}
    words = {word.removeprefix("./") for step in steps for word in re.findall(r"[\w./-]+", step.code)}
    named = {word: base.read(word) for word in sorted(words) if word in base}
    small = {name: data for name, data in named.items() if len(data) <= _LARGEST_FILE}
    return small | {name: text.encode(errors="replace") for name, text in own.items()}


def _arguments(step: Step) -> list[str]:
    return shlex.split(step.code)[1:] if step.argv else []


def prying_in(steps: Sequence[Step], files: Mapping[str, str], language: Examples) -> Iterator[str]:
    """A program may run what it is given, as a test runner does."""
    code = [text for name, text in files.items() if name.endswith(language.suffixes)]
    given = [text for step in steps for text in (step.stdin, *_arguments(step))]
    calls = (text for text in given if "(" in text)
    yield from (step.pries for text in (*code, *calls) for step in language.parse(text) or ())
    yield from (found[0] for text in (*files.values(), *given) if (found := _OUTSIDE.search(text)))


def as_result(printed: StepResult) -> StepResult:
    """An error with a stack stands for all that it printed."""
    text, status = printed.text, printed.exit_status
    if not (errors := list(_UNCAUGHT.finditer(text))):
        lacking = bool(status and _LACKS.search(text))
        return StepResult(text="\n".join(steady_lines(text)), exit_status=status, lacking=lacking)
    name, message = errors[-1][1] or errors[-1][3], errors[-1][2] or errors[-1][4] or ""
    return StepResult(
        errors=(name,),
        message=message,
        in_project=bool(re.search(r"/work/|/build/wheel/", text)),
        lacking=bool(_LACKS.search(f"{name} {message}")),
        exit_status=status,
    )
