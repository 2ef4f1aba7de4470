"""The toolchains, in the order in which detection tries them. Each is imported when first needed."""

from pkgutil import resolve_name

from patchwall_core.errors import UsageError
from patchwall_core.tree import Tree
from patchwall_worker.toolchains.base import Toolchain

TOOLCHAINS = {
    "python": "patchwall_worker.toolchains.python:Python",
    "go": "patchwall_worker.toolchains.go:Go",
    "rust": "patchwall_worker.toolchains.rust:Rust",
    "cpp": "patchwall_worker.toolchains.cpp:Cpp",
    "node": "patchwall_worker.toolchains.node:Node",
    "command": "patchwall_worker.toolchains.command:Command",
}


def toolchain_named(name: str | None) -> type[Toolchain]:
    if name not in TOOLCHAINS:
        raise UsageError(
            f"There is no toolchain {name!r}. Set `toolchain` to one of {', '.join(TOOLCHAINS)}."
        )
    toolchain: type[Toolchain] = resolve_name(TOOLCHAINS[name])
    return toolchain


def detect_toolchain(tree: Tree) -> str | None:
    return next((name for name in TOOLCHAINS if toolchain_named(name).detect(tree)), None)
