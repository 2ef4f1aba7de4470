"""Reads poms, and mixes two versions of one."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from patchwall_core.tree import Tree
from patchwall_worker.runners.formats import BadReport, read_xml

_REFERENCE = re.compile(r"[$@]\{([^{}]+)\}")
_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_WORKS_ON_TESTS = re.compile(r"testCompile|test-(compile|source|resource|classes)|src/test|test\w+Directory")
_IDENTITY = ("groupId", "artifactId", "version", "id", "activation")
_TEST_SETTINGS = re.compile(r"test(SourceDirectory|OutputDirectory|Resources|Excludes|Includes)")
_TEST_PROPERTIES = re.compile(
    r"(?!.*[vV]ersion$)(skip\w*Tests?|test|(excludedG|g)roups|argLine|(maven\.test|surefire|junit)\..*)"
)


@lru_cache(maxsize=512)
def parse(text: str) -> Element | None:
    """Without namespaces. Maven knows HTML's entities, as in an author's name, and XML does not."""
    text = re.sub(r"<!DOCTYPE \w+>|&(?!lt;|gt;|amp;|quot;|apos;)\w+;", "", text)
    try:
        root = read_xml(text.encode())
    except BadReport:
        return None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


class Pom:
    def __init__(self, tree: Tree, path: str, depth: int = 0) -> None:
        found = parse(tree.text(path))
        self.path, self.root = path, Element("project") if found is None else found
        above = posixpath.join(
            posixpath.dirname(path), self.root.findtext("parent/relativePath", "..").strip()
        )
        above = posixpath.normpath(above if above.endswith(".xml") else f"{above}/pom.xml")
        self.parent = Pom(tree, above, depth + 1) if above in tree and above != path and depth < 8 else None
        if self.parent and self.parent.root.findtext("artifactId") != self.root.findtext("parent/artifactId"):
            self.parent = None
        own = {each.tag: each.text or "" for each in self.root.iterfind("properties/*")}
        self.properties: dict[str, str] = (self.parent.properties if self.parent else {}) | own

    @property
    def has_own_parent(self) -> bool:
        """Maven takes the parent from the repository only if all of its coordinates match."""
        if not self.parent:
            return False
        root = self.parent.root
        named = ((self.root.findtext(f"parent/{tag}"), tag) for tag in ("groupId", "version"))
        return all(text == (root.findtext(tag) or root.findtext(f"parent/{tag}")) for text, tag in named)

    def expand(self, text: str | None) -> str:
        """With the properties that the repository's own poms define."""
        text = text or ""
        for _ in range(4):
            text = _REFERENCE.sub(lambda found: self.properties.get(found[1], found[0])[:200], text[:2000])
        return text.strip()

    def values(self, query: str) -> list[str]:
        return [self.expand(each.text) for each in self.root.iterfind(query)]

    def setting(self, plugin: str, query: str) -> list[str]:
        """What a plugin is given, outside profiles."""
        return self.values(f"build//plugin[artifactId='{plugin}']/{query}")


def poms(tree: Tree, top: str = "pom.xml") -> list[Pom]:
    """The root's, then those of its modules, whichever profile lists them."""
    found, pending = dict[str, Pom](), [top]
    for path in pending:
        if path in tree and path not in found:
            pom = found[path] = Pom(tree, path)
            names = (n if n.endswith(".xml") else f"{n}/pom.xml" for n in pom.values(".//modules/module"))
            pending += [posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names]
            pending += [pom.parent.path] if pom.parent else []
    return list(found.values())


def mix(path: str, source: Tree, tests: Tree) -> bytes | None:
    if path not in source or path not in tests:
        return source.read(path) if path in source else None
    ours, theirs = parse(source.text(path)), parse(tests.text(path))
    if ours is None or theirs is None:
        return tests.read(path)  # What cannot be read could hide anything.
    # Any pom may define a property that another one hands to Surefire.
    roots = (pom.root for tree in (source, tests) for pom in poms(tree))
    plugins = (p for root in roots for p in root.iter("plugin") if _follows_tests(p, root, set()))
    steering = {name for plugin in plugins for name in _REFERENCE.findall("".join(plugin.itertext()))}
    try:
        mixed = _mixed(ours, theirs, steering)
        if same := [tree for tree, root in ((source, ours), (tests, theirs)) if _form(root) == _form(mixed)]:
            return same[0].read(path)
        mixed.attrib = {"xmlns": "http://maven.apache.org/POM/4.0.0"}
        return tostring(mixed)
    except RecursionError:
        return tests.read(path)


def _follows_tests(element: Element, parent: Element, steering: set[str]) -> bool:
    if parent.tag == "properties":
        is_steering = element.tag in steering and not element.tag.lower().endswith("version")
        return is_steering or bool(_TEST_PROPERTIES.fullmatch(element.tag))
    if element.tag == "plugin":
        return element.findtext("artifactId", "").strip() in _TEST_PLUGINS
    if element.tag in ("execution", "resource"):
        return bool(_WORKS_ON_TESTS.search(" ".join(element.itertext())))
    return bool(_TEST_SETTINGS.fullmatch(element.tag))


def _keyed(parent: Element) -> Iterator[tuple[tuple[str, str, int], Element]]:
    seen = Counter[tuple[str, str]]()
    for child in parent:
        is_listed = child.tag in ("plugin", "dependency", "profile", "execution")
        key = child.tag, (child.findtext("artifactId") or child.findtext("id") or "").strip() * is_listed
        seen[key] += 1
        yield (*key, seen[key]), child


def _mixed(source: Element, tests: Element, steering: set[str]) -> Element:
    mixed, ours, theirs = Element(source.tag, source.attrib), dict(_keyed(source)), dict(_keyed(tests))
    mixed.text = source.text
    for key, child in (ours | theirs | ours).items():
        # A test library of either side stays: without its engine, a test is never found.
        is_test_library = child.tag == "dependency" and child.findtext("scope", "").strip() == "test"
        is_test_library |= source.tag == "properties" and child.tag.lower().endswith("version")
        if _follows_tests(child, source, steering) or (is_test_library and key not in ours):
            mixed.extend([theirs[key]] if key in theirs else [])
            continue
        blank = Element(child.tag)
        inner = _mixed(ours.get(key, blank), theirs.get(key, blank), steering)
        if key not in ours and len(inner):
            inner.extend(each for each in child if each.tag in _IDENTITY)
        if len(inner) or (key in ours and (key in theirs or not len(child))):
            mixed.append(inner)
    return mixed


def _form(element: Element) -> object:
    return element.tag, (element.text or "").strip(), sorted(element.attrib.items()), [*map(_form, element)]
