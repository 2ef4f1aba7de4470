"""Maven with Surefire."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Additions, Role
from patchwall_worker.languages.jvm import jdk, pom
from patchwall_worker.languages.jvm.build_tool import BuildTool, setup_script
from patchwall_worker.languages.jvm.pom import Pom, poms
from patchwall_worker.runners.jvm import CLASSES
from patchwall_worker.sandbox.protocol import Addition

_MAINTAINED = "3.9.11"
_COMPILER, _SUREFIRE, _ENFORCER = (f"maven-{name}-plugin" for name in ("compiler", "surefire", "enforcer"))
_LEVELS = ("release", "source", "target", "testRelease", "testSource")
_SHARES_TESTS = re.compile(
    r"<type>\s*test-jar|<classifier>\s*test|add-test-source|testSourceDirectory|test-classes|dependenciesToScan"
    r"|fork(Count[>=]\s*[0$]|Mode[>=])"
)
_REACHES_OUT = re.compile(r"(\.\.|\})/\S+/(src|target)\b")
_FOR_PLUGINS = (".//plugin/dependencies/dependency", ".//annotationProcessorPaths/*")
_RELEASE, _MOST_FOR_PLUGINS = re.compile(r"[\w.-]+:[\w.-]+:[\w.-]+"), 20
_COORDINATES = ("groupId", "artifactId", "version", "classifier", "type", "scope")


class Maven(BuildTool):
    name = "Maven"
    manifests = ("pom.xml",)
    programs = ("mvn",)
    products = "target"
    crash = re.compile(
        r"The forked VM terminated|Error occurred in starting fork|SurefireBooterForkException"
        r"|There was (an error|a timeout)( or other error)? in the fork"
    )
    missing_dependency = re.compile(r"in offline mode|The repository system is offline")

    @classmethod
    def is_module(cls, tree: Tree, manifest: str) -> bool:
        above = (str(folder / "pom.xml") for folder in PurePosixPath(manifest).parent.parents)
        return any(each.path == manifest for top in above for each in poms(tree, top))

    def setup(self, tree: Tree) -> list[str]:
        return [setup_script("maven", *_jdk(tree), _version(tree), *self.arguments)]

    def dependencies(self, tree: Tree) -> dict[str, str]:
        every = poms(tree)
        own = {each.root.findtext("artifactId", "") for each in every}
        found = {each.path: "\n".join(sorted(_needs(each, own))) for each in every}
        return found | {path: tree.text(path) for path in (".mvn/extensions.xml",) if path in tree}

    def additions(self, tree: Tree) -> Additions | None:
        added = sorted(_artifacts(tree) - _artifacts(self.base))
        if trusted := sorted(_loaded_early(tree) - _loaded_early(self.base)):
            why = "a repository, or code that Maven may load before it downloads anything"
            return Additions(added, obstacle=f"`{one_line(trusted[0])}` is {why}.")
        new = _artifacts(tree, *_FOR_PLUGINS) - _artifacts(self.base, *_FOR_PLUGINS)
        named = " ".join(sorted(filter(_RELEASE.fullmatch, new))[:_MOST_FOR_PLUGINS])
        download = setup_script("maven_additions", "download", *self.arguments)
        steps = Addition(
            download=(f"PATCHWALL_FOR_PLUGINS='{named}' {download}",),
            install=(setup_script("maven_additions", "check", *self.arguments),),
            files=tuple(each.path for each in poms(tree)),
        )
        return Additions(added, steps)

    def build_command(self) -> list[str]:
        return self._command("process-test-classes")

    def test_command(self) -> list[str]:
        return self._command("test")

    def _command(self, phase: str) -> list[str]:
        return ["mvn", "-B", "-q", f"-Dmaven.ext.class.path={CLASSES}", *self.arguments, phase]

    def role(self, path: str) -> Role | None:
        if path.endswith((".mvn/maven.config", ".mvn/jvm.config")) or "/target/test-classes/" in f"/{path}":
            return "test"
        if declared := [folder for folder in self._declared if path.startswith(folder)]:
            return self._declared[max(declared, key=len)]
        return "mixed" if posixpath.basename(path) == "pom.xml" and "/src/" not in f"/{path}" else None

    @cached_property
    def _declared(self) -> dict[str, Role]:
        queries: dict[str, Role] = {"testSourceDirectory": "test", "testResources/*/directory": "test"}
        queries["sourceDirectory"] = "source"
        return {
            posixpath.normpath(posixpath.join(posixpath.dirname(each.path), folder)) + "/": role
            for each in poms(self.base)
            for query, role in queries.items()
            for value in [*(each.parent or each).values(f"build/{query}"), *each.values(f"build/{query}")]
            if (folder := re.sub(r"\$\{(project\.)?basedir\}", ".", value)).strip("./")
        }

    def keeps_modules_apart(self, tree: Tree, test_arguments: Sequence[str]) -> bool:
        every = [tree.text(each.path) for each in poms(tree)]
        options = [tree.text(".mvn/maven.config"), *self.arguments, *test_arguments]
        return len(every) > 1 and not any(map(_SHARES_TESTS.search, every + options))

    def needs(self, tree: Tree) -> dict[str, set[str]]:
        every = poms(tree)
        folders = {
            each.expand(each.root.findtext("artifactId")): posixpath.dirname(each.path) for each in every
        }
        if len(folders) < len(every) or not self.keeps_modules_apart(tree, ()):
            return {}
        needs = {}
        for each in every:
            managed = set(each.root.iterfind(".//dependencyManagement//artifactId"))
            named = [each.expand(it.text) for it in each.root.iter("artifactId") if it not in managed]
            settings = " ".join(text for build in each.root.iter("build") for text in build.itertext())
            is_free = any("${" in name for name in named) or _REACHES_OUT.search(
                each.expand(settings) + settings
            )
            own = set(folders.values()) if is_free else {folders[name] for name in named if name in folders}
            needs[posixpath.dirname(each.path)] = own
        return needs

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return pom.mix(path, source, tests)


def _needs(each: Pom, own: set[str]) -> Iterator[str]:
    """What decides the downloads. The project's own version is left out, wherever it is named."""
    for element in each.root.iterfind(".//*[artifactId]"):
        is_own = element.findtext("artifactId") in own
        parts = (
            each.expand(element.findtext(tag)) for tag in _COORDINATES if not (is_own and tag == "version")
        )
        yield " ".join([element.tag, *parts, *(goal.text or "" for goal in element.iter("goal"))])
    yield from each.values(".//repository/url") + each.values(".//pluginRepository/url")
    version = each.expand(each.root.findtext("version") or each.root.findtext("parent/version"))
    # These may set a version in a parent that is not in the repository.
    for element in each.root.iterfind(".//properties/*"):
        if "version" in element.tag.lower() and (value := each.expand(element.text)) != version:
            yield f"{element.tag} {value}"


def _artifacts(tree: Tree, *queries: str) -> set[str]:
    every = poms(tree)
    own = {each.root.findtext("artifactId") for each in every}
    return {
        ":".join(filter(None, (each.expand(element.findtext(tag)) for tag in _COORDINATES[:3])))
        for each in every
        for query in queries or [".//*[artifactId]"]
        for element in each.root.iterfind(query)
        if element.findtext("artifactId") not in own
    }


def _loaded_early(tree: Tree) -> set[str]:
    """Without versions, since a release comes from the same publisher."""
    queries = ("parent", ".//extension", ".//plugin[extensions]", ".//plugin/dependencies/dependency")
    every = poms(tree)
    found = {
        ":".join(each.expand(element.findtext(tag)) for tag in _COORDINATES[:2])
        for each in every
        for query in queries
        for element in each.root.iterfind(query)
        if not (query == "parent" and each.has_own_parent)
    }
    found |= {f"{path} {tree.entries[path].blob[:9]}" for path in (".mvn/extensions.xml",) if path in tree}
    lists = (".//repositories/*/url", ".//pluginRepositories/*/url")
    return found.union(*(each.values(query) for each in every for query in lists))


def _range(text: str) -> jdk.Range:
    """Of a range such as `[11,17)`, or of a bare least version."""
    low, comma, high = text.partition(",")
    if low.startswith("[") and not comma:
        return jdk.exactly(low)
    high = high.rpartition(",")[2]
    newest = jdk.major(high)
    is_open = bool(re.fullmatch(r"\s*(1\.)?\d+(\.0)*\s*\)", high))
    return jdk.major(low) or jdk.ANY[0], newest - is_open if newest else jdk.ANY[1]


def _jdk(tree: Tree) -> jdk.Range:
    enforced, levels, toolchains = list[jdk.Range](), list[jdk.Range](), list[jdk.Range]()
    for each in poms(tree):
        enforced += map(_range, each.setting(_ENFORCER, "/requireJavaVersion/version"))
        names = (*(f"maven.compiler.{level}" for level in _LEVELS), "java.version")
        values = [each.expand(each.properties.get(name)) for name in names]
        values += [value for level in _LEVELS for value in each.setting(_COMPILER, f"/{level}")]
        levels += map(jdk.for_level, values)
        asked = each.setting("maven-toolchains-plugin", "/jdk/version") + each.values(
            "build//jdkToolchain/version"
        )
        toolchains += [_range(text) if "," in text else jdk.exactly(text) for text in asked]
    return jdk.choose(tree, [*enforced, *sorted(levels, reverse=True), *toolchains])


def _version(tree: Tree) -> str:
    """The least version of Maven that will do."""
    properties = tree.text(".mvn/wrapper/maven-wrapper.properties")
    if wrapped := re.search(r"(?m)^\s*distributionUrl.*/apache-maven-(\d[\w.-]*)-bin", properties):
        return wrapped[1]
    root = Pom(tree, "pom.xml")
    enforced = "".join(root.setting(_ENFORCER, "/requireMavenVersion/version"))
    # Before 3.9, the default plugins know neither JUnit 5 nor `release`. A parent may ask for anything.
    is_pinned = all(root.setting(plugin, "version") for plugin in (_COMPILER, _SUREFIRE))
    is_modest = is_pinned and root.root.find("parent") is None and not re.match(r"\W*3\.9", enforced)
    return "3.6.3" if is_modest else _MAINTAINED
