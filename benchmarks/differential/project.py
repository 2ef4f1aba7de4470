"""A generated project: its shape, its files, and the edits that make sense for it."""

from dataclasses import dataclass, field
from random import Random
from textwrap import indent

from benchmarks.differential.steps import Edit, Files, Kind, Step, append, block, put, swap

LAYOUTS = {
    "module": "",
    "package": "",
    "src": "src/",
    "lib": "lib/",
    "namespace": "src/",
    "tests inside": "",
    "no manifest": "",
}
"""Each with the folder that holds what is imported."""
PLAIN = ("pytest",)
PARALLEL = ("pytest", "pytest-cov", "pytest-xdist")
RETRYING = ("pytest", "pytest-asyncio", "pytest-rerunfailures")
UNITTEST = ()
FIRST_OPTION = "--tb=short"
"""Every pytest configuration has it, so that an edit can add options beside it."""


@dataclass
class Project:
    random: Random
    name: str
    layout: str
    backend: str | None
    tools: tuple[str, ...]
    """Its test dependencies. There are few sets, so that environments are shared."""
    options_file: str
    tests_folder: str
    tests_are_package: bool
    in_classes: bool
    always_long: bool
    """Patchwall is told to treat its suite as a long one."""
    traits: list[str] = field(default_factory=list)
    files: Files = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    options: list[str] = field(default_factory=lambda: [FIRST_OPTION])
    settings: dict[str, list[str] | str | bool] = field(default_factory=dict)
    has_script: bool = False
    starts_green: bool = True
    test_seconds: int = 120

    @property
    def source_root(self) -> str:
        return LAYOUTS[self.layout]

    @property
    def package(self) -> str:
        return f"acme.{self.name}" if self.layout == "namespace" else self.name

    @property
    def folder(self) -> str:
        return self.source_root + self.package.replace(".", "/")

    @property
    def module(self) -> str:
        return self.name if self.layout == "module" else f"{self.package}.core"

    @property
    def source(self) -> str:
        return self.source_root + self.module.replace(".", "/") + ".py"

    @property
    def tests(self) -> str:
        return f"{self.folder}/tests" if self.layout == "tests inside" else self.tests_folder

    @property
    def conftest(self) -> str:
        return f"{self.tests}/conftest.py"

    @property
    def command(self) -> str:
        """Always the conventional one, with every option in a file, so that no reader has to guess it."""
        if not self.tools:
            return "python -m unittest"
        return "pytest" if self.backend else "python -m pytest"

    def __str__(self) -> str:
        parts = [self.layout, self.backend, self.options_file or "unittest", *self.traits]
        return ", ".join(filter(None, [*parts, "long suite" if self.always_long else None]))

    def has(self, *steps: Step) -> None:
        for step in steps:
            step(self.files)

    def offer(self, kind: Kind, name: str, *steps: Step) -> None:
        self.edits.append(Edit(name, kind, steps))

    def define(self, text: str) -> Step:
        return append(self.source, text)

    def alter(self, old: str, new: str) -> Step:
        return swap(self.source, old, new)

    def path_of(self, topic: str) -> str:
        return f"{self.tests}/test_{topic}.py"

    def test(self, name: str, body: str) -> str:
        """One test, in the style of this project."""
        if not self.in_classes:
            return f"def test_{name}():\n{indent(block(body), ' ' * 4)}"
        heading = f"class Test{name.title().replace('_', '')}(unittest.TestCase):"
        return f"{heading}\n    def test_{name}(self):\n{indent(block(body), ' ' * 8)}"

    def test_module(self, *parts: str) -> str:
        """The code under test is `lib` in it."""
        text = "\n\n".join(map(block, parts))
        used = [name for name in ("os", "subprocess", "sys", "unittest", "pytest") if f"{name}." in text]
        return "".join(f"import {name}\n" for name in [*used, f"{self.module} as lib"]) + "\n\n" + text

    def test_file(self, topic: str, *parts: str) -> Step:
        return put(self.path_of(topic), self.test_module(*parts))

    def lone_test(self, topic: str, body: str) -> Step:
        return self.test_file(topic, self.test(topic, body))

    def add_option(self, word: str) -> Step:
        separator = '", "' if self.options_file in ("pytest.toml", "pyproject.toml (native)") else " "
        return swap(self.options_file.split()[0], FIRST_OPTION, FIRST_OPTION + separator + word)
