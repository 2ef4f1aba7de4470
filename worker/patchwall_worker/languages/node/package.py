"""What package.json says about dependencies and about running the tests."""

import json
import posixpath
import re
from collections.abc import Sequence

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import Table, mix_manifest
from patchwall_worker.languages.conventions import in_test_folder
from patchwall_worker.runners.tally import json_object, table

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_INSTALLS = (*_DEPENDENCIES, "overrides", "resolutions", "pnpm", "packageManager", "workspaces", "catalog")
_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_READ_BY_INSTALLERS = re.compile(
    r"pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.(npmrc|yarnrc(\.yml)?|pnpmfile\.cjs)"
    r"|(\.yarn/)?patches/[^/]*\.patch"
)
_FOR_TESTS = re.compile(r"jest|mocha|vitest|ava|tap|scripts/(pre|post)?(test|unit|spec|jest|mocha)[^/]*")
USUAL_SCRIPTS = ("test",)
_MAY_CALL_ANY = re.compile(
    r"\w:[*{$]|\brun\s+\W?[/{$]|\b(npm|yarn|pnpm|bun):|\b(turbo|nx|lerna|wireit|workspaces?|make)\b"
    r"|\s(--filter|--recursive|--prefix|-[rwFC]|-ws)\b|(^|[\s&;|])((node|sh|bash|tsx|ts-node|zx)\s|\./)"
)
_BUILDS = re.compile(r"build|compile|bundle|generate")


def read(tree: Tree) -> Table:
    return json_object(tree.text("package.json"))


def required(package: Table) -> Table:
    return {name: version for key in _DEPENDENCIES for name, version in table(package.get(key)).items()}


def locked(package: Table) -> Table:
    """What every lock file records of a manifest."""
    return required({key: package.get(key) for key in _DEPENDENCIES[:3]})


def entry_points(package: Table) -> list[str]:
    return strings(json.dumps([package.get(key) for key in ("main", "module", "browser", "bin", "exports")]))


def shipped(package: Table) -> list[str]:
    """Its entry points, and what `files` lists, except for a folder of tests."""
    listed = [posixpath.normpath(each) for each in strings(json.dumps(package.get("files")))]
    kept = [each for each in listed if not re.match(r"(tests?|spec|__tests__)\b|\.$|\*", each)]
    names = [*entry_points(package), *kept, *(f"{each}/*" for each in kept)]
    # A wildcard also matches tests that lie beside the source, unless its own folder has a test's name.
    return [name for name in names if "*" not in name or in_test_folder(name)]


def strings(text: str) -> list[str]:
    """The values in JSON, without the keys."""
    return [value for value, colon in re.findall(r'"([^"]*)"(:?)', text) if not colon]


def _words(scripts: Table, names: Sequence[str], *, skip: re.Pattern[str] | None = None) -> set[str]:
    found, pending = set[str](), list(names)
    while pending:
        name = pending.pop()
        text = " ".join(str(scripts.get(prefix + name, "")) for prefix in ("pre", "", "post"))
        words = {word for word in re.findall(r"[\w:./-]+", text) if not (skip and skip.search(word))} - found
        found |= words
        pending += words & scripts.keys()
    return found


def script_words(tree: Tree, path: str = "package.json", names: Sequence[str] = USUAL_SCRIPTS) -> set[str]:
    """The words of the test scripts, and of the scripts that they call, except those that build."""
    scripts = table(json_object(tree.text(path)).get("scripts"))
    return set(map(posixpath.normpath, _words(scripts, names, skip=_BUILDS)))


def called(scripts: Table, names: Sequence[str]) -> str:
    """The text of these scripts and of those that they call. A pattern or a program may call any."""
    reached = (prefix + name for name in (*names, *_words(scripts, names)) for prefix in ("pre", "", "post"))
    text = " ".join(str(scripts.get(name, "")) for name in reached)
    return " ".join(map(str, scripts.values())) if _MAY_CALL_ANY.search(text) else text


def test_builds(scripts: Table, names: Sequence[str] = USUAL_SCRIPTS) -> bool:  # noqa: PT028
    """Whether a test script calls one that builds."""
    return not {"build", "compile"}.isdisjoint(_words(scripts, names))


def dependencies(tree: Tree) -> dict[str, str]:
    found: dict[str, str] = {}
    for path in (path for path in tree if "node_modules/" not in path):
        if posixpath.basename(path) == "package.json":
            package = json_object(tree.text(path))
            wanted = {key: package[key] for key in _INSTALLS if package.get(key)}
            found |= {path: json.dumps(wanted, sort_keys=True)} if wanted else {}
        elif path in _NPM_LOCKS:
            found[path] = "\n".join(sorted(re.findall(r'"(?:resolved|integrity)": "(.*)"', tree.text(path))))
        elif _READ_BY_INSTALLERS.fullmatch(path):
            found[path] = tree.entries[path].blob
    return found


def mix(path: str, source: Tree, tests: Tree, names: Sequence[str] = USUAL_SCRIPTS) -> bytes | None:
    hooks = (prefix + name for name in names for prefix in ("pre", "", "post"))
    called = {("scripts", word) for word in (*hooks, *script_words(tests, path, names))}

    def follows_tests(keys: tuple[str, ...]) -> bool:
        return keys in called or bool(_FOR_TESTS.fullmatch("/".join(keys)))

    return mix_manifest(path, source, tests, json_object, json.dumps, follows_tests)
