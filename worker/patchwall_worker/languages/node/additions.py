"""The JavaScript packages that a patch adds. They are fetched with no scripts, which run later, offline."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from patchwall_core.config import EnvironmentConfig
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, read_yaml
from patchwall_worker.languages.base import Additions
from patchwall_worker.languages.common.manifests import Table
from patchwall_worker.languages.node import installers, package
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.tally import json_object, table
from patchwall_worker.sandbox.protocol import Addition

_WORKSPACE = "pnpm-workspace.yaml"
_STEERS_INSTALLER = re.compile(r"\.(npmrc|yarnrc(\.yml)?|pnpmfile\.cjs)|bun\.lockb")
_HARMLESS_SETTING = re.compile(
    r"packages|catalogs?|overrides|\w+BuiltDependencies|allowBuilds|patchedDependencies|minimumReleaseAge\w*"
    r"|peerDependencyRules|packageExtensions|trustPolicy\w*"
)
_SOURCE = r"(?:https?|git[+\w]*|ssh|github|gitlab|bitbucket|gist|exec|file|portal)"
_FOREIGN_SPEC = re.compile(
    rf"(?:^|@){_SOURCE}:|^link:|://|^[\w.-]+@[\w.-]+:|^[\w.-]+/[\w.-]+(#|$)|^[./~]\D|\.(tgz|tar|gz)$", re.I
)
_FOREIGN_ENTRY = re.compile(rf"""(?:[@"']|: ){_SOURCE}(:|%3A)[^\s"']|://|\\""", re.I)
_SAYS_NOTHING_OF_SOURCES = re.compile(r"\s*(deprecated: |#)")
_TARBALL = re.compile(r"""(https?://[^/\s"']+)/[^\s"']*/-/[^\s"']*""")
_RELEASE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)@(?:npm:)?(\d+\.\d+\.\d+[\w.+-]*)")
_NO_SCRIPTS = "export npm_config_git=false npm_config_script_shell=/bin/true GIT_ALLOW_PROTOCOL=none"
"""Told to run no scripts, some installers still run `prepare` in a workspace or a git dependency."""


def additions(base: Tree, tree: Tree, config: EnvironmentConfig) -> Additions | None:
    before, after = map(package.dependencies, (base, tree))
    own = {f"{each.folder}package.json" for t in (base, tree) for each in Workspace(t).packages}
    differing = sorted(path for path in before | after if before.get(path) != after.get(path))
    if not (changed := [p for p in differing if p in own or posixpath.basename(p) != "package.json"]):
        return None
    installer = installers.chosen(base, config)[0]
    locks = [path for path in installer.locks if path in changed]
    asked = sorted(_asked(tree) - _asked(base))
    locked = sorted(name for lock in locks for name in _releases(tree, lock) - _releases(base, lock))
    names = {line.rpartition("@")[0] for line in asked}
    added = [*asked, *(line for line in locked if line.rpartition("@")[0] not in names)]
    if obstacle := next(_obstacles(base, tree, changed, locks), ""):
        return Additions(added, obstacle=obstacle)
    first, install = installers.installing(installer, tree, config)
    attempts = dict.fromkeys([installer.without_scripts.split()[0], installer.without_scripts])
    download = " || ".join(f"{install} {flags}" for flags in attempts)
    own_scripts = "; ".join(f"npm run --if-present {name} || true" for name in ("postinstall", "prepare"))
    steps = Addition(
        download=(f"{first}; {_NO_SCRIPTS}; {download}", installers.store(tree)),
        install=(
            f"{installers.BEFORE_INSTALL}; python3 -I {WATCHER}/scripts.py {installer.program}",
            f"{shlex.join([*installers.MODULES, 'link'])}; {own_scripts}",
        ),
        files=tuple(sorted({*changed, *own.intersection(base.changed(tree))})),
        afresh=("node",),
    )
    return Additions(added, steps)


def _asked(tree: Tree) -> set[str]:
    lists = (package.required(each.manifest) for each in Workspace(tree).packages)
    return {f"{name}@{spec}" for required in lists for name, spec in required.items()}


def _releases(tree: Tree, lock: str) -> set[str]:
    if not lock.endswith(".json"):
        return {f"{name}@{version}" for name, version in _RELEASE.findall(tree.text(lock))}
    entries = table(json_object(tree.text(lock)).get("packages"))
    installed = {path: table(entry) for path, entry in entries.items() if "node_modules/" in path}
    return {
        f"{p.rpartition('node_modules/')[2]}@{e['version']}" for p, e in installed.items() if "version" in e
    }


def _obstacles(base: Tree, tree: Tree, changed: list[str], locks: list[str]) -> Iterator[str]:
    for path in filter(_STEERS_INSTALLER.fullmatch, changed):
        yield f"It changes {path}, which could name another registry or run code."
    old, new = _settings(base), _settings(tree)
    for key in (key for key in new if new[key] != old.get(key) and not _HARMLESS_SETTING.fullmatch(key)):
        yield f"It changes pnpm's setting `{one_line(key)}`, which could name another registry or run code."
    foreign = [spec for spec in sorted(_specs(tree) - _specs(base)) if _FOREIGN_SPEC.search(spec)]
    foreign += [entry for lock in locks for entry in _foreign_entries(base, tree, lock)]
    yield from (f"`{one_line(spec)}` is not a package of the base's registries." for spec in foreign)


def _foreign_entries(base: Tree, tree: Tree, lock: str) -> list[str]:
    known = _entries(base, lock)
    hosts = {found[1] for line in known for found in _TARBALL.finditer(line)}

    def unless_known(tarball: re.Match[str]) -> str:
        """A base with no package at all shows no registry."""
        return "" if tarball[1] in hosts or not (hosts or _releases(base, lock)) else tarball[0]

    new = sorted(_entries(tree, lock) - known)
    return [line.strip() for line in new if _FOREIGN_ENTRY.search(_TARBALL.sub(unless_known, line))]


def _settings(tree: Tree) -> Table:
    """pnpm's, from either place."""
    own: Table = {"unreadable": tree.text(_WORKSPACE)}
    with suppress(BadYaml):
        own = read_yaml(tree, _WORKSPACE)
    in_manifest = table(package.read(tree).get("pnpm"))
    return {key: [each[key] for each in (own, in_manifest) if key in each] for key in own | in_manifest}


def _specs(tree: Tree) -> set[str]:
    """Everything that says which version of a package to take."""
    keys = ("overrides", "resolutions", "packageManager", "catalog", "catalogs", "packageExtensions")
    manifests = [each.manifest for each in Workspace(tree).packages]
    found = [
        *map(package.required, manifests),
        *(m.get(key) for m in (*manifests, _settings(tree)) for key in keys),
    ]
    return set(package.strings(json.dumps(found)))


def _entries(tree: Tree, lock: str) -> set[str]:
    if lock.endswith(".json"):
        found: set[str] = set()

        def note(entry: Table) -> Table:
            if "resolved" in entry and not entry.get("link"):
                # What is no address names a folder or a repository.
                found.add(
                    json.dumps(place if "://" in (place := str(entry["resolved"])) else f"file:{place}")
                )
            found.add(json.dumps(entry.get("version") if isinstance(entry.get("version"), str) else ""))
            return entry

        with suppress(ValueError, RecursionError):
            json.loads(tree.text(lock), object_hook=note)
        return found
    return {line for line in tree.text(lock).splitlines() if not _SAYS_NOTHING_OF_SOURCES.match(line)}
