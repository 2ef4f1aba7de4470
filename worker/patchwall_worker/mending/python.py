"""Mends for Python: another interpreter, a declared package that was left out, and older dependencies."""

import re
import sys
from collections.abc import Iterator
from datetime import date, timedelta

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from patchwall_core.config import Config
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.package import read_package
from patchwall_worker.languages.python.plan import PYTHONS, accepts, dependencies
from patchwall_worker.languages.python.requirements import declared_lists, may_serve_tests, name_of, read_pins
from patchwall_worker.mending.symptoms import ENOUGH, Symptoms, quoted

_BOUNDS = r"((?:[<>=!~]=?|===) ?[\d.*]+(?:, ?(?:[<>=!~]=?) ?[\d.*]+)*)"
_ASKS_FOR_PYTHON = (
    rf"(?:(?:satisfy|depends on|[Rr]equires)[ -]Python ?|different Python: \S+ not in '){_BOUNDS}"
)
_NEWER_SYNTAX = r"^(?:E)?\s*(?:type \w+(?:\[.*\])? =|(?:async )?def \w+\[|class \w+\[)|SyntaxError: f-string"
_STANDARD_NAME = (
    r"cannot import name '\w+' from '(\w+)'|module '(\w+)' has no attribute|No module named '(\w+)'"
)
_REMOVED_MODULES = {"imp", "distutils", "asyncore", "asynchat", "smtpd", "cgi", "imghdr", "crypt", "pipes"}
_NEEDS_A_PLUGIN = (
    r"fixture '\w+' not found|unrecognized arguments|Missing required plugins|async def functions"
    r"|unknown hook 'pytest_"
)
_DOES_NOT_BUILD = r"Failed to build|Failed building wheel|subprocess-exited-with-error|project does not build"
_MOVED_ON = r"-packages/|No module named '\w+\.|module '[\w.]+' has no attribute|Warning: "
_ASSERTS = re.compile(r"AssertionError|NotImplementedError|Failed:|assert ")
_LACKS_A_SERVER = re.compile(r".*([Cc]onnect|OperationalError)")

_MANY_FAILURES = 10
_OURS_CAME_OUT, _OURS_IS_USUAL = date(2022, 10, 24), date(2023, 8, 3)
"""Of the image's Python, 3.11."""
_PACKAGE_OF_MODULE = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "attr": "attrs",
    "MySQLdb": "mysqlclient",
    "rest_framework": "djangorestframework",
}


def _provides(requirement: str, module: str) -> bool:
    """Whether a package is named as one with this module would be."""
    wanted = re.escape(_PACKAGE_OF_MODULE.get(module, module).lower().replace("_", "-"))
    return bool(re.fullmatch(rf"(py|python-|django-)?{wanted}(py|[-\d].*)?", name_of(requirement)))


class PythonMends:
    def __init__(self, symptoms: Symptoms, config: Config, tree: Tree, day: date | None) -> None:
        self._symptoms, self._environment, self._tree, self._day = symptoms, config.environment, tree, day
        self._package = read_package(tree)

    def named(self) -> Iterator[Mend]:
        """Those for which the failure says what is wanted."""
        for match in self._symptoms.find(_ASKS_FOR_PYTHON):
            try:
                bounds = SpecifierSet(match[1].rstrip("."))
            except InvalidSpecifier:
                continue
            yield from self._python([v for v in PYTHONS if f"{v}.99" in bounds], quoted(match))
        for match in self._symptoms.find(r"wheels .*(?:ABI|implementation) tags?: (.*)"):
            built_for = [f"3.{minor}" for minor in re.findall(r"cp3(\d+)", match[1])]
            yield from self._python([version for version in PYTHONS if version in built_for], quoted(match))
        yield from self._requirements()

    def guessed(self) -> Iterator[Mend]:
        symptoms = self._symptoms
        if (errors := symptoms.find("SyntaxError")) and symptoms.find(_NEWER_SYNTAX):
            yield from self._python(["3.13", "3.12"], quoted(errors[0]))
        if self._day and not self._environment.as_of and self._may_have_moved_on():
            as_of = Mend.of(symptoms.cause, {"environment": {"as_of": self._day.isoformat()}})
            then = [_python_of(self._day)] if self._day < _OURS_IS_USUAL else []
            both = [as_of.model_copy(update={"lines": as_of.lines + m.lines}) for m in self._python(then, "")]
            if self._day < _OURS_CAME_OUT:
                yield from [*both, as_of]
                # An index may have lost a release of that day, while the interpreter was all that mattered.
                yield from self._python(then, symptoms.cause)
            else:
                yield from [as_of, *both]
        for match in symptoms.find(_STANDARD_NAME):
            if (module := match[match.lastindex or 0]) in _REMOVED_MODULES:
                yield from self._python(["3.10", "3.9"], quoted(match))
            elif module in sys.stdlib_module_names and match.lastindex != 3:
                newer, older = ["3.13", "3.12"], ["3.9", "3.10"]
                for versions in (
                    (older, newer) if self._day and self._day < _OURS_CAME_OUT else (newer, older)
                ):
                    yield from self._python(versions, quoted(match))

    def _python(self, versions: list[str], cause: str) -> Iterator[Mend]:
        for version in versions:
            if accepts(self._package.python, f"{version}.99") and version != self._environment.python:
                yield Mend.of(cause, {"environment": {"python": version}})
                return

    def _requirements(self) -> Iterator[Mend]:
        """Only what the project declares somewhere: anyone may own a package with a module's name."""
        missing = {m[1]: m for m in self._symptoms.find(r"(?:No module named|could not import) '(\w+)")}
        plugins = self._symptoms.find(_NEEDS_A_PLUGIN)
        if not (missing or plugins):
            return
        lists = sorted(declared_lists(self._tree, self._package), key=len)
        alone: dict[str, re.Match[str]] = {}
        with_neighbours: dict[str, re.Match[str]] = {}
        for module, match in missing.items():
            lines = next((each for each in lists if any(_provides(line, module) for line in each)), [])
            alone |= {line: match for line in lines if _provides(line, module)}
            with_neighbours |= dict.fromkeys(filter(may_serve_tests, lines), match)
        if match_of_setuptools := missing.get("pkg_resources"):  # It used to be in every environment.
            alone["setuptools<81"] = match_of_setuptools
        for lines in lists if plugins else ():
            alone |= {line: plugins[0] for line in lines if name_of(line).startswith("pytest-")}
        have = list(self._environment.requirements)
        installed = {line for text in dependencies(self._tree).values() for line in text.split("\n")}
        for found in (with_neighbours | alone, alone):
            if (new := [line for line in found if line not in have]) and not installed.issuperset(alone):
                yield Mend.of(quoted(found[new[0]]), {"environment": {"requirements": have + new}})

    def _may_have_moved_on(self) -> bool:
        """Whether a newer release of some package could explain so much failure."""
        symptoms, run = self._symptoms, self._symptoms.run
        if not run:
            return bool(symptoms.find(_DOES_NOT_BUILD))
        if any(read_pins(self._tree).values()):
            return False  # The lock file has given it the packages of its day.
        if symptoms.is_stuck and run.results:
            return True  # A newer release may wait where the old one did not, and say nothing.
        red = [r.message for r in run.results.values() if r.status in RED]
        # A few false assertions may be the bug that a patch mends. Nobody merges many.
        red = [message for message in red if len(red) >= _MANY_FAILURES or not _ASSERTS.match(message)]
        odd = [message for message in red if not _LACKS_A_SERVER.match(message)]
        is_widespread = len(odd) > (1 - ENOUGH) * len(run.results)
        if is_widespread and any(not t.startswith("build: ") for t in dependencies(self._tree).values()):
            return True
        is_grave = is_widespread or run.unloaded or run.status in ("crashed", "build_failed")
        return bool(is_grave and symptoms.find(_MOVED_ON))


def _python_of(day: date) -> str:
    """One that most packages had wheels for by then. 3.8 came in October 2019, and then one each year."""
    return f"3.{max(8, (day - timedelta(days=580)).year - 2011)}"
