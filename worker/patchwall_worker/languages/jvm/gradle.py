"""Gradle, with scripts in Groovy or Kotlin."""

import posixpath
import re
from pathlib import PurePosixPath

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.jvm import gradle_scripts as scripts
from patchwall_worker.languages.jvm import jdk
from patchwall_worker.languages.jvm.build_tool import BuildTool, setup_script

_WITHOUT_WRAPPER = "8.11.1"
_CATALOG = ".versions.toml"
_DATA = re.compile(r"(^|/)src/(\w*[tT]est\w*|\w+/resources)/")
_BUILD_LOGIC = re.compile(r"(^|/)(buildSrc|build-logic)/")
_GATHERS = re.compile(r"\b(subprojects|allprojects|childProjects)\b")
_COMMON = "/"
_RENAMES = re.compile(r"projectDir|(?<!rootProject)\.name\s*=|includeBuild\W+(?!build-logic)")
_REACHES_OUT = re.compile(r"""\bproject\(\s*(?!(path\s*[:=]\s*)?["'][\w:.-]+["'])|srcDirs?\b.*(\.\.|root)""")
_PINS = re.compile(r"(\.versions\.toml|\.lockfile|^gradle/verification-metadata\.xml)$")
_TOOLCHAIN = re.compile(r"(?:JavaLanguageVersion\.of|jvmToolchain)\(\W?(\d+)")
_LEVEL = re.compile(
    r"(?:(?:source|target)Compatibility|options\.release)(?:\.set)?[ =('\"]+"
    r"(?:JavaVersion\.VERSION_)?(\d[\d._]*)"
)


class Gradle(BuildTool):
    name = "Gradle"
    manifests = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    programs = ("mvn",)
    products = "build/classes"
    crash = re.compile(
        r"(?m)^(The JVM of the tests ended early|\W*Process 'Gradle Test Executor \d+' finished with non-zero"
        r"|\W*Test process encountered an unexpected problem)"
    )
    missing_dependency = re.compile(r"available for offline mode|Plugin \[id: .*\] was not found")

    @classmethod
    def is_module(cls, tree: Tree, manifest: str) -> bool:
        """As Gradle does, it takes the nearest settings for the build's root."""
        is_root, *above = (
            any(str(folder / name) in tree for name in cls.manifests if name.startswith("settings"))
            for folder in PurePosixPath(manifest).parents
        )
        return bool(_BUILD_LOGIC.search(manifest)) or (any(above) and not is_root)

    def setup(self, tree: Tree) -> list[str]:
        text = "\n".join(scripts.needs(_parsed(tree)).values())
        toolchains = sorted(map(jdk.exactly, _TOOLCHAIN.findall(text)), reverse=True)
        levels = sorted(map(jdk.for_level, _LEVEL.findall(text)), reverse=True)
        properties = tree.text("gradle/wrapper/gradle-wrapper.properties")
        wrapped = re.search(r"(?m)^\s*distributionUrl.*\bgradle-(\d+(\.\d+)+)", properties)
        version = wrapped[1] if wrapped else _WITHOUT_WRAPPER
        return [setup_script("gradle", *jdk.choose(tree, [*toolchains, *levels]), version, *self.arguments)]

    def dependencies(self, tree: Tree) -> dict[str, str]:
        logic = {
            path for path in tree if _BUILD_LOGIC.search(path) and path.endswith((".kt", ".java", ".groovy"))
        }
        pins = {p: tree.text(p) for p in tree if (_PINS.search(p) or p in logic) and not _DATA.search(p)}
        return scripts.needs(_parsed(tree)) | pins

    def build_command(self) -> list[str]:
        return ["gradle", "--quiet", *self.arguments, "testClasses"]

    def test_command(self) -> list[str]:
        return ["gradle", "--quiet", *self.arguments, "test"]

    def role(self, path: str) -> Role | None:
        if _is_script(path) or (path.endswith(_CATALOG) and not _DATA.search(path)):
            return "mixed"
        # A plugin's class can steer tests in ways that no reading of it would show.
        return "test" if _BUILD_LOGIC.search(path) else None

    def module_of(self, tree: Tree, path: str) -> str:
        """A subproject needs no script of its own."""
        found = re.match(r"(.*?)/src/(main|test)/", f"/{path}")
        return found[1][1:] if found else super().module_of(tree, path)

    def needs(self, tree: Tree) -> dict[str, set[str]]:
        """Scripts are programs, so a module counts as needed wherever its name occurs."""
        modules = {self.module_of(tree, path) for path in tree if re.search(r"(^|/)src/(main|test)/", path)}
        texts = dict.fromkeys([*modules, _COMMON], "")
        for path in (path for path in tree if _is_script(path) or _BUILD_LOGIC.search(path)):
            folder, text = posixpath.dirname(path), tree.text(path)
            if posixpath.basename(path).startswith("settings.") and _RENAMES.search(text):
                return {}
            if not posixpath.basename(path).startswith("settings."):
                is_own = folder and folder in modules and not any(m.startswith(f"{folder}/") for m in modules)
                texts[folder if is_own else _COMMON] += text
        if _REACHES_OUT.search("".join(texts.values())):
            return {}
        words = {module: _plain(texts[module] + texts[_COMMON]) for module in modules}
        named = {own: {m for m in modules if _plain(posixpath.basename(m)) in words[own]} for own in modules}
        return named | {own: modules for own in modules if _GATHERS.search(texts[own])}

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        ours, theirs = source.text(path), tests.text(path)
        twin = path.removesuffix(".kts") if path.endswith(".kts") else f"{path}.kts"
        is_translated = any(twin in tree and path not in tree for tree in (source, tests))
        if is_translated or (path not in source and posixpath.basename(path) in self.manifests):
            return source.read(path) if path in source else None
        if path.endswith(_CATALOG):
            text = scripts.mixed_catalog(ours, theirs)
        else:
            every = (each for tree in (source, tests) for file in _parsed(tree).values() for each in file)
            names = scripts.steering_names(every)
            text = scripts.mixed(scripts.parse(path, ours), scripts.parse(path, theirs), names)
        for tree in (source, tests):
            if text.split() == tree.text(path).split() and (path in tree or path not in self.manifests):
                return tree.read(path) if path in tree else None
        return text.encode()


def _plain(text: str) -> str:
    """An accessor spells the module `my-lib` as `myLib`."""
    return re.sub(r"[-_]", "", text.lower())


def _is_script(path: str) -> bool:
    is_properties = posixpath.basename(path) == "gradle.properties"
    return (is_properties or path.endswith(scripts.SCRIPTS)) and not _DATA.search(path)


def _parsed(tree: Tree) -> dict[str, tuple[scripts.Statement, ...]]:
    return {path: scripts.parse(path, tree.text(path)) for path in tree if _is_script(path)}
