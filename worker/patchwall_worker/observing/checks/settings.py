"""The patched tree with a check's settings as the base has them, so that loosening them hides nothing."""

import configparser
import io
import json
import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import tomlkit

from patchwall_core.config import Config
from patchwall_core.globs import matches
from patchwall_core.hidden_scripts import scripts_of
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Check
from patchwall_worker.languages.common.makefile import is_makefile, mix_makefile
from patchwall_worker.languages.common.manifests import Table, parse_toml
from patchwall_worker.languages.common.tsconfig import parse_tsconfig
from patchwall_worker.runners.tally import json_object, table

_STYLE = (".prettierrc*", "prettier.config.*")
_FILES = {
    "tsc": ("tsconfig*.json", "jsconfig*.json", "*.tsbuildinfo"),
    "eslint": ("eslint.config.*", ".eslintrc*", ".eslintignore", ".eslintcache", "eslint-suppressions.json"),
    "biome": ("biome.json", "biome.jsonc"),
    "prettier": (*_STYLE, ".prettierignore"),
    "mypy": ("mypy.ini", ".mypy.ini", ".mypy_cache/"),
    "pyright": ("pyrightconfig.json",),
    "ruff": ("ruff.toml", ".ruff.toml", ".ruff_cache/", ".ignore", ".gitignore"),
    "flake8": (".flake8",),
    "pylint": ("pylintrc", ".pylintrc"),
}
"""By tool. Its table in pyproject.toml and its sections in setup.cfg and tox.ini have its name."""
_STARTERS = ("node_modules/", ".npmrc", "turbo.json", "nx.json")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini")
_WORD = re.compile(r"[\w:.*-]+")
_NAMED_FILE = re.compile(r"(?:--config(?:-file)?|--rcfile|--project| -[cp])[ =]([\w./-]+)")
_TSCONFIG_KEYS = {"extends", "include", "exclude", "files", "references", "$schema", "display"}
_SURROUNDINGS = re.compile(
    r"paths|baseUrl|rootDirs?|types|typeRoots|lib|target|jsx.*|module.*|resolve.*|customConditions"
    r"|esModuleInterop|allow(Synthetic|Importing|Arbitrary).*|.*Decorator.*|downlevelIteration|useDefine.*"
    r"|rewriteRelative.*"
)
"""The options that say where code lies and what it runs on, and not how strictly it is checked."""


class Settings:
    """Those of one check. Paths are the repository's."""

    def __init__(self, check: Check, named: Sequence[str], base: Tree, patched: Tree, config: Config) -> None:
        self._base, self._patched, self._changed = base, patched, base.changed(patched)
        folder = posixpath.join(config.root, check.folder)
        self._called, commands = _scripts_called(check.script, base)
        scripts = scripts_of(commands, config.model_copy(update={"root": folder.rstrip("/")}))
        text = "\n".join([*commands, *map(base.text, scripts)])
        self._tools = [tool for tool in _FILES if tool in text] or list(_FILES)
        # A linter may read the compiler's settings.
        self._tools += ["tsc"] if "eslint" in self._tools else []
        given = (posixpath.normpath(posixpath.join(folder, name)) for name in _NAMED_FILE.findall(text))
        self._paths, self._targets = {*scripts, *given}, set(_WORD.findall(check.script))
        # With `python -m`, a module of the repository would stand in for the tool.
        modules = [
            f"/{folder}/{name}{end}".replace("//", "/")
            for name in _FILES
            if f"-m {name}" in text
            for end in (".py", "/")
        ]
        self._patterns = [
            *_STARTERS,
            *modules,
            *(name for tool in self._tools for name in _FILES[tool]),
            *named,
        ]

    @cached_property
    def changed(self) -> tuple[str, ...]:
        """The files in which the patch changes them."""
        return tuple(
            path for path in self._changed if self._is_whole(path) or self._manifest(path) is not None
        )

    @property
    def only_restyle(self) -> bool:
        return bool(self.changed) and all(matches(path, _STYLE) for path in self.changed)

    @cached_property
    def new_folders(self) -> tuple[str, ...]:
        """The patch's new folders that have settings of their own, or that its settings name."""
        texts = "\n".join(map(self._patched.text, self.changed))
        return tuple(
            folder
            for folder in sorted(_folders(self._patched) - self._old_folders)
            if posixpath.basename(folder[:-1]) in texts
            or any(path.startswith(folder) for path in self.changed)
        )

    @cached_property
    def held(self) -> Tree:
        base, patched, folders = self._base, self._patched, _folders(self._patched) | {""}
        paths = [
            p
            for p in self.changed
            if not self._is_new_package(p) and (_folder(p) in folders or p in self._paths)
        ]
        tree = patched.taking(base, filter(self._is_whole, paths))
        files: dict[str, bytes | str | None] = {}
        for path in paths:
            if not self._is_whole(path):
                files[path] = self._manifest(path)
            elif is_makefile(path):
                files[path] = mix_makefile(path, patched, base, self._targets)
            elif path in base and self._is_tsconfig(path) and (ours := parse_tsconfig(patched.text(path))):
                mixed = _tsconfig(ours, parse_tsconfig(base.text(path)), _folder(path), tree)
                files[path] = patched.read(path) if mixed == ours else json.dumps(mixed, indent=1)
        return tree.with_files(files)

    @cached_property
    def _old_folders(self) -> set[str]:
        return _folders(self._base) | {""}

    def _is_new_package(self, path: str) -> bool:
        """tsc reads a nested file only when told to. Other tools obey any that they find."""
        is_new = _folder(path) not in self._old_folders and "node_modules/" not in path
        return is_new and (self._is_tsconfig(path) or path.endswith("/package.json"))

    def _is_whole(self, path: str) -> bool:
        if posixpath.basename(path) in _MANIFESTS and "node_modules/" not in path:
            return False
        return path in self._paths or matches(path, self._patterns) or self._is_tsconfig(path)

    def _is_tsconfig(self, path: str) -> bool:
        """By its content, since a file of any name may be extended."""
        if "tsc" not in self._tools or not path.endswith(".json") or matches(path, _FILES["eslint"]):
            return False
        keys = parse_tsconfig((self._base if path in self._base else self._patched).text(path)).keys()
        return (
            "compilerOptions" in keys
            or bool(keys and keys <= _TSCONFIG_KEYS)
            or matches(path, _FILES["tsc"][:2])
        )

    def _manifest(self, path: str) -> str | None:
        """The patch's manifest with the base's settings, if they differ."""
        if (name := posixpath.basename(path)) not in _MANIFESTS or path not in self._patched:
            return None
        texts = self._patched.text(path), self._base.text(path)
        if name == "package.json":
            ours, theirs = map(json_object, texts)
            mixed = _taking(
                ours, theirs, lambda key: key.removesuffix("Config").removesuffix("Ignore") in self._tools
            )
            mixed = _taking_in("scripts", mixed, theirs, self._called.__contains__)
            return None if mixed == ours else json.dumps(mixed, indent=1)
        if name == "pyproject.toml":
            ours, theirs = map(parse_toml, texts)
            mixed = _taking_in("tool", ours, theirs, self._tools.__contains__)
            return None if mixed == ours else tomlkit.dumps(mixed)
        ours, theirs = map(_parse_ini, texts)
        mixed = _taking(ours, theirs, lambda section: section.startswith(tuple(self._tools)))
        return None if mixed == ours else _write_ini(mixed)


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _folders(tree: Tree) -> set[str]:
    return {f[: at + 1] for f in set(map(_folder, tree)) for at, char in enumerate(f) if char == "/"}


def _scripts_called(command: str, base: Tree) -> tuple[set[str], list[str]]:
    """The names of the package scripts that a command may start, and all the texts that may run."""
    manifests = (json_object(base.text(path)) for path in base if posixpath.basename(path) == "package.json")
    scripts = [script for manifest in manifests for script in table(manifest.get("scripts")).items()]
    names, texts = set[str](), [command]
    for text in texts:
        words = {hook + word for word in _WORD.findall(text) for hook in ("", "pre", "post")} - names
        names |= words
        stems = tuple(word.rstrip("*") for word in words if word.endswith(":*"))
        called = [(name, body) for name, body in scripts if name in words or name.startswith(stems)]
        names.update(name for name, _ in called)
        texts += [str(body) for _, body in called]
    own = {name for name, body in scripts if command == str(body).strip() or f"({body})" in command}
    return names | own, texts


def _taking(ours: Table, theirs: Table, is_held: Callable[[str], bool]) -> Table:
    return {k: v for k, v in ours.items() if not is_held(k)} | {k: v for k, v in theirs.items() if is_held(k)}


def _taking_in(key: str, ours: Table, theirs: Table, is_held: Callable[[str], bool]) -> Table:
    inner = _taking(table(ours.get(key)), table(theirs.get(key)), is_held)
    return ours | {key: inner} if inner or key in ours else ours


def _tsconfig(ours: Table, theirs: Table, folder: str, tree: Tree) -> Table:
    """The base's strictness, over all that either version takes in, in the patch's surroundings."""

    def exists(entry: Any) -> bool:
        path = posixpath.normpath(posixpath.join(folder, str(table(entry).get("path", entry))))
        return path in tree or posixpath.normpath(f"{path}/tsconfig.json") in tree

    def is_held(option: str) -> bool:
        turns_on = option == "allowJs" and table(ours.get("compilerOptions")).get(option) is True
        return not (turns_on or _SURROUNDINGS.fullmatch(option))

    mixed = _taking_in(
        "compilerOptions", _taking(ours, theirs, lambda k: k != "compilerOptions"), theirs, is_held
    )
    for key in ("include", "files", "references"):
        # Without `include` or `files` everything is checked, so a new list of either would narrow that.
        is_listed = key == "references" or "include" in theirs or "files" in theirs
        entries = [e for side in (ours, theirs) if isinstance(side.get(key), list) for e in side[key]]
        if is_listed and entries:
            distinct = {json.dumps(entry): entry for entry in entries}.values()
            mixed[key] = [entry for entry in distinct if key == "include" or exists(entry)]
    return mixed


def _parse_ini(text: str) -> Table:
    parser = configparser.RawConfigParser(strict=False, default_section="")
    with suppress(configparser.Error):
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    return {}


def _write_ini(sections: Table) -> str:
    parser, text = configparser.RawConfigParser(default_section=""), io.StringIO()
    parser.read_dict(sections)
    parser.write(text)
    return text.getvalue()
