"""Any project, through commands of its own. They report by JUnit XML, TAP or their exit status."""

import posixpath
import re
import shlex
from functools import cached_property

from patchwall_core.errors import UsageError
from patchwall_core.results import TestId
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.common import makefile
from patchwall_worker.languages.common.shipping import Shipping
from patchwall_worker.languages.conventions import looks_like_test
from patchwall_worker.runners.command import OwnCommand
from patchwall_worker.runners.requests import BuildRequest, Shell
from patchwall_worker.sandbox.protocol import Environment, Outcome

_SCRIPTS = (".sh", ".bash", ".bats", ".mk")
_PARAMETERS = re.compile(r"(?<=[\w)])\[(?:[^\[\]]|\[[^\[\]]*\])*\]$")
_IMPORT = re.compile(
    r"""(?m)\b(?:import|from|require\w*|include\w*|load|dofile)[ (]*["'<]([^"'<>\s*]+)"""
    r"""|^[ \t]*(?:import(?: static)?|from|use|source|\.) +["']?([\w./:-]+)"""
)
_RUNNER_FILES = {
    "mvn": ("pom.xml", ".mvn/maven.config"),
    "gradle": ("build.gradle", "build.gradle.kts"),
    "gradlew": ("build.gradle", "build.gradle.kts"),
    "rake": ("Rakefile",),
    "rspec": (".rspec",),
    "prove": (".proverc",),
    "phpunit": ("phpunit.xml", "phpunit.xml.dist"),
}


class Command(Shipping):
    name = "command"

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return makefile.test_target(tree) is not None

    @cached_property
    def command(self) -> str:
        if self.config.test.command:
            return " ".join([self.config.test.command, *map(shlex.quote, self.config.test.args)])
        if target := makefile.test_target(self.base):
            return shlex.join(["make", target, *self.config.test.args])
        raise UsageError(
            "The project has no Makefile with a test or check target. Set `test.command` in patchwall.toml."
        )

    @cached_property
    def _words(self) -> set[str]:
        return {posixpath.normpath(word) for word in re.findall(r"[^\s;&|()<>'\"=]+", self.command)}

    def environment(self, tree: Tree) -> Environment:
        commands = f"{self.command} {self.config.build.command or ''}"
        if re.search(r"(?<![\w.-])(c?make|ctest|ninja|g?cc|[gc]\+\+)(?![\w.-])", commands):
            return Environment(toolchain_image="cpp", programs=("make",) if "make" in self._words else ())
        return Environment(toolchain_image="base")

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return {}

    def guessed_role(self, path: str) -> Role:
        if makefile.is_makefile(path) and self.steers_tests(path):
            return "mixed"
        return "test" if looks_like_test(path, self.base.text(path)) or self.steers_tests(path) else "source"

    def is_surely_test(self, tree: Tree, path: str) -> bool:
        return self.steers_tests(path)

    def references(self, tree: Tree, path: str) -> list[str]:
        if makefile.is_makefile(path):
            return makefile.product_words(tree, path)
        text = "" if path.endswith((".md", ".rst", ".txt")) else tree.text(path)
        names = [quoted or bare for quoted, bare in _IMPORT.findall(text)]
        return names + [re.sub(r"\.|::", "/", name) for name in names if "/" not in name]

    def steers_tests(self, path: str) -> bool:
        if makefile.is_makefile(path):
            return "make" in self._words
        if any(path in _RUNNER_FILES.get(posixpath.basename(word), ()) for word in self._words):
            return True
        return path in self._words and (path.endswith(_SCRIPTS) or self.base.text(path).startswith("#!"))

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return makefile.mix_makefile(path, source, tests, self._words - {"all", "build", "clean"})

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        """Without `build.command`, only a Makefile's `all` is known to build and do nothing else."""
        text = "".join(self.base.text(name) for name in makefile.NAMES)
        rule = re.search(r"(?m)^all\s*:(.*)", text)
        if "make" not in self._words or not rule or re.search(r"(?i)test|check", rule[1]):
            return Outcome(0)
        return shell.run(["make", "all"])

    def runners(self, tree: Tree, root: str) -> list[OwnCommand]:
        return [OwnCommand(self.command, self.config.test)]

    def identify(self, test_id: str) -> TestId:
        """JUnit has `classname.name[parameters]`. A name with spaces is a title, whose dots mean nothing."""
        if OwnCommand("", self.config.test).kind != "junit":
            return TestId(text=test_id, name=test_id)
        case = found[0] if (found := _PARAMETERS.search(test_id)) else ""
        function = test_id.removesuffix(case)
        return TestId(text=test_id, name=function if " " in function else function.split(".")[-1], case=case)
