"""The toolchains, in the order in which detection tries them. Each is imported when first needed."""

from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name

from patchwall_core.errors import UsageError
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Toolchain

TOOLCHAINS = {
    "python": "patchwall_worker.languages.python:Python",
    "go": "patchwall_worker.languages.go:Go",
    "rust": "patchwall_worker.languages.rust:Rust",
    "cpp": "patchwall_worker.languages.cpp:Cpp",
    "jvm": "patchwall_worker.languages.jvm:Jvm",
    "node": "patchwall_worker.languages.node:Node",
    "command": "patchwall_worker.languages.command:Command",
}


@cache
def toolchain_named(name: str | None) -> type[Toolchain]:
    if name not in TOOLCHAINS:
        raise UsageError(
            f"There is no toolchain {name!r}. Set `toolchain` to one of {', '.join(TOOLCHAINS)}."
        )
    toolchain: type[Toolchain] = resolve_name(TOOLCHAINS[name])
    return toolchain


def detect_toolchain(tree: Tree) -> str | None:
    return next((name for name in TOOLCHAINS if toolchain_named(name).detect(tree)), None)


def has_manifest(tree: Tree, paths: Collection[str]) -> bool:
    """Whether one of these files marks a project. Languages are imported only until one says so."""
    return any(toolchain_named(name).marks_project(tree, path) for name in TOOLCHAINS for path in paths)
