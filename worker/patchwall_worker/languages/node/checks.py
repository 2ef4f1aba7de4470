"""Finds the type check of a TypeScript project, which its test runner seldom makes."""

import posixpath
import re
import shlex
from typing import Any

from patchwall_core.config import TYPECHECK
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Check
from patchwall_worker.languages.common.tsconfig import parse_tsconfig
from patchwall_worker.languages.node.building import RUN
from patchwall_worker.languages.node.installers import MODULES
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.runners.tally import json_object, table

_NAMED_SO = re.compile(
    r"((test|lint|check)[:-])?(type|ts)s?[:-]?check|(test|lint|check)[:-]?(types?|tsc)", re.I
)
_COMPILER = re.compile(r"(vue-tsc|(tsc|tsgo)(?=.* (--noEmit|-b|--build)( |$)))( [\w./= -]*)?", re.I)
_DOES_NOT_CHECK = re.compile(r" (-w|--watch|--clean|--dry|--noCheck)\b")


def type_checks(tree: Tree) -> list[Check]:
    """The root's check, or else that of each package in the workspace."""
    if script := _script(tree, ""):
        return [_check("", script)]
    root, config = _compiler(tree, ""), parse_tsconfig(tree.text("tsconfig.json"))
    if root and config.get("references"):
        return [_check("", root)]
    folders = sorted(each.folder.removesuffix("/") for each in Workspace(tree).packages[1:])
    scripts = {folder: _script(tree, folder) or _compiler(tree, folder) for folder in folders}
    found = [_check(folder, script) for folder, script in scripts.items() if script]
    # A workspace's tsconfig.json that names no files is there for the packages to extend.
    if root and (not found or config.get("include") or config.get("files")):
        found.insert(0, _check("", root))
    return found


def _check(folder: str, script: str) -> Check:
    # The user's own build command links no dependencies into the tree.
    link = f"{{ [ -d node_modules ] || {shlex.join([*MODULES, 'link'])}; }}"
    command = f"{link} && cd {shlex.quote(f'./{folder}')} && {shlex.join([*RUN, 'sh', '-c', script])}"
    return Check(TYPECHECK, command, script, folder)


def _manifest(tree: Tree, folder: str) -> dict[str, Any]:
    return json_object(tree.text(posixpath.join(folder, "package.json")))


def _script(tree: Tree, folder: str) -> str:
    scripts = {
        name: str(text).strip() for name, text in table(_manifest(tree, folder).get("scripts")).items()
    }
    usable = [name for name, text in scripts.items() if text and not _DOES_NOT_CHECK.search(text)]
    names = [name for name in usable if _NAMED_SO.fullmatch(name)]
    names.sort(key=lambda name: not re.search(r"\bts(c|go)\b", scripts[name]))
    bare = [name for name in usable if _COMPILER.fullmatch(scripts[name])]
    # A script that builds often leaves the tests out.
    if not (names := names or sorted(bare, key=lambda name: "noemit" not in scripts[name].lower())):
        return ""
    before, script = scripts.get(f"pre{names[0]}"), scripts[names[0]]
    return f"({before}) && ({script})" if before else script


def _compiler(tree: Tree, folder: str) -> str:
    manifests, path = (_manifest(tree, ""), _manifest(tree, folder)), posixpath.join(folder, "tsconfig.json")
    needed = {
        name for m in manifests for key in ("dependencies", "devDependencies") for name in table(m.get(key))
    }
    if path not in tree or "typescript" not in needed:
        return ""
    program = "vue-tsc" if "vue-tsc" in needed else "tsc"
    # Without -b, the projects that it refers to are not checked.
    return f"{program} {'-b' if parse_tsconfig(tree.text(path)).get('references') else '--noEmit'}"
