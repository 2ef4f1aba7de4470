"""What the JVM toolchain needs to know of a build tool. docs/adding-a-language.md explains the contract."""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Additions, Role
from patchwall_worker.sandbox.protocol import TOOLS


class BuildTool(ABC):
    """Made for one base commit."""

    name: ClassVar[str]
    manifests: ClassVar[tuple[str, ...]]
    """The names of the files that mark a project or one of its modules."""
    programs: ClassVar[tuple[str, ...]]
    """What bubblewrap needs of the host, beside a JDK."""
    products: ClassVar[str]
    """The folder of a module under which its classes land."""
    crash: ClassVar[re.Pattern[str]]
    """What it says when the JVM of the tests ended early."""
    missing_dependency: ClassVar[re.Pattern[str]]

    def __init__(self, base: Tree, arguments: Sequence[str]) -> None:
        self.base, self.arguments = base, arguments

    @classmethod
    def is_module(cls, tree: Tree, manifest: str) -> bool:
        """Whether a build in a folder above includes this one."""
        return False

    @abstractmethod
    def setup(self, tree: Tree) -> Sequence[str]:
        """Shell commands that install the JDK, JaCoCo, the tool and the dependencies into /env."""

    @abstractmethod
    def dependencies(self, tree: Tree) -> dict[str, str]: ...

    def additions(self, tree: Tree) -> Additions | None:
        """None where only the build's own code can say what to download."""
        return None

    @abstractmethod
    def build_command(self) -> list[str]:
        """Compiles the source and the tests."""

    @abstractmethod
    def test_command(self) -> list[str]:
        """Compiles whatever is out of date, then runs the tests."""

    @abstractmethod
    def role(self, path: str) -> Role | None:
        """For its own files, and folders that the build declares. None leaves it to the usual layout."""

    @abstractmethod
    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None: ...

    def keeps_modules_apart(self, tree: Tree, test_arguments: Sequence[str]) -> bool:
        """Whether each module's tests surely get a JVM of their own, with no other module's test classes."""
        return False

    def needs(self, tree: Tree) -> dict[str, set[str]]:
        """For each module's folder, those of the modules that it may be built on. Empty if not known."""
        return {}

    def module_of(self, tree: Tree, path: str) -> str:
        """The nearest folder with a manifest. The root is the empty string."""
        while (path := posixpath.dirname(path)) and not any(f"{path}/{m}" in tree for m in self.manifests):
            continue
        return path


def setup_script(name: str, *arguments: object) -> str:
    """The shell command for a module of tools/patchwall_jvm."""
    return f"PYTHONPATH={TOOLS} python3 -B -m patchwall_jvm.{name} {shlex.join(map(str, arguments))}"
