"""What Cargo.toml files say."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

import tomlkit

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import Table, mix_manifest, parse_toml
from patchwall_worker.runners.formats.cargo import NAMED_KINDS, Target
from patchwall_worker.runners.tally import table, tables

_DEPENDENCIES = re.compile(r"((dev|build)[-_])?dependencies")
_FOR_TESTS = re.compile(
    r"test|bench|(target/.*/)?dev[-_]dependencies|profile/(dev|test)"
    r"|lib/(test|doctest|harness)|package/auto(tests|benches)|workspace/default-members"
)
_REACHES_OUT = re.compile(r"""["'/]\.\.["'/]|\.parent\(\)""")
_USUAL_ROOT = re.compile(r"src/(lib|main)\.rs|(src/bin|tests)/[^/]+(/main)?\.rs")


def manifests(tree: Tree) -> dict[str, Table]:
    """By folder, with its closing slash."""
    paths = [path for path in tree if posixpath.basename(path) == "Cargo.toml"]
    return {path.removesuffix("Cargo.toml"): parse_toml(tree.text(path)) for path in paths}


def package_of(path: str, folders: Iterable[str]) -> str:
    return max((folder for folder in folders if path.startswith(folder)), key=len, default="")


def products(manifest: Table) -> list[Table]:
    return [table(manifest.get("lib")), *tables(manifest.get("bin"))]


def _targets(manifest: Table) -> list[Table]:
    return [*products(manifest), *tables(manifest.get("test"))]


def crate_roots(tree: Tree) -> list[str]:
    """The first files of libraries, programs and integration tests."""
    folders = manifests(tree)
    code = [path for path in tree if path.endswith(".rs")]
    usual = {path for path in code if _USUAL_ROOT.fullmatch(path.removeprefix(package_of(path, folders)))}
    named = {f + str(t.get("path")) for f, m in folders.items() for t in _targets(m)}
    return sorted(usual | set(map(posixpath.normpath, named)).intersection(code))


def has_harness(tree: Tree, root: str, target: Target) -> bool:
    manifest = parse_toml(tree.text(f"{target.folder}/Cargo.toml".removeprefix(f"{root}/")))
    named = [each for each in tables(manifest.get(target.kind)) if each.get("name") == target.name]
    targets = named if target.kind in NAMED_KINDS else [table(manifest.get("lib"))]
    return all(each.get("harness", True) for each in targets)


def library_name(manifest: Table) -> str:
    name = table(manifest.get("lib")).get("name") or table(manifest.get("package")).get("name")
    return str(name).replace("-", "_")


def local_needs(tree: Tree) -> dict[str, set[str]]:
    """For each package's folder, those of the packages that it may be compiled with."""
    found = manifests(tree)
    top = found.get("", {})
    every = {folder: manifest for folder, manifest in found.items() if "package" in manifest}
    folders = {table(manifest.get("package")).get("name"): folder for folder, manifest in every.items()}
    shared = table(table(top.get("workspace")).get("dependencies"))
    # A crate from a registry may be made to use one of the repository's.
    patched = [name for each in table(top.get("patch")).values() for name in table(each)]
    needs = {}
    for folder, manifest in every.items():
        holders = (manifest, *table(manifest.get("target")).values())
        lists = (table(table(h)[key]) for h in holders for key in filter(_DEPENDENCIES.fullmatch, table(h)))
        specs = [
            (name, table(shared.get(name)) | table(spec)) for each in lists for name, spec in each.items()
        ]
        names = [*patched, *(str(spec.get("package", name)) for name, spec in specs)]
        is_free = top.get("replace") or _REACHES_OUT.search(
            " ".join([*map(str, _targets(manifest)), tree.text(f"{folder}build.rs")])
        )
        needs[folder] = set(every) if is_free else {folders[name] for name in names if name in folders}
    return needs


def _required(manifest: Table) -> Iterator[tuple[str, Any]]:
    """Without the crates of the repository itself, whose versions change with releases."""
    for holder in (manifest, manifest.get("workspace"), *table(manifest.get("target")).values()):
        for key in filter(_DEPENDENCIES.fullmatch, table(holder)):
            yield from (
                (n, spec) for n, spec in table(table(holder)[key]).items() if "path" not in table(spec)
            )


def dependencies(tree: Tree) -> dict[str, str]:
    found: dict[str, list[Any]] = {
        f"{folder}Cargo.toml": [*_required(manifest), *table(manifest.get("patch")).items()]
        for folder, manifest in manifests(tree).items()
    }
    found["Cargo.lock"] = _locked(tree)
    texts = {path: sorted(json.dumps(e, sort_keys=True, default=str) for e in v) for path, v in found.items()}
    return {path: "\n".join(lines) for path, lines in texts.items() if lines}


def _locked(tree: Tree) -> list[Table]:
    return [each for each in tables(parse_toml(tree.text("Cargo.lock")).get("package")) if "source" in each]


def _specs(tree: Tree) -> Iterator[tuple[str, Any]]:
    for manifest in manifests(tree).values():
        yield from _required(manifest)
        for replaced in (*table(manifest.get("patch")).values(), manifest.get("replace")):
            yield from table(replaced).items()


def crates(tree: Tree) -> set[str]:
    """As locked, or else as the manifests ask for them."""
    locked = {f"{each.get('name')} {each.get('version')}" for each in _locked(tree)}
    asked = (
        (name, spec if isinstance(spec, str) else table(spec).get("version", ""))
        for name, spec in _specs(tree)
    )
    return locked or {f"{name} {version}".strip() for name, version in asked}


def sources(tree: Tree) -> set[str]:
    """Each repository and registry that a manifest names. Cargo ignores a locked source that none names."""
    keys = ("git", "registry", "registry-index")
    return {str(table(spec)[key]) for _, spec in _specs(tree) for key in keys if key in table(spec)}


def mix(path: str, source: Tree, tests: Tree) -> bytes | None:
    def follows_tests(keys: tuple[str, ...]) -> bool:
        return bool(_FOR_TESTS.fullmatch("/".join(keys)))

    return mix_manifest(path, source, tests, parse_toml, tomlkit.dumps, follows_tests)
