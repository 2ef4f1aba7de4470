"""Settles a patch's configuration. None of it comes from the patch."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from patchwall.intake import projects
from patchwall.intake.mistakes import explained
from patchwall.intake.user_files import decoded, read_bytes
from patchwall_core.config import TYPECHECK, Config
from patchwall_core.errors import UsageError
from patchwall_core.globs import escaped, matches
from patchwall_core.submission import Submission
from patchwall_core.tables import leaves, merged
from patchwall_core.text import one_line
from patchwall_core.tree import LINK, Tree
from patchwall_worker.languages.registry import detect_toolchain, toolchain_named

FILE_NAME = "patchwall.toml"
Table = Mapping[str, Any]
_MAX_BYTES = 2**20
_SWITCHES = ("model.enabled", "generate.enabled", "strength.enabled", "review.enabled", "test.selection")
_REPAIR_KEYS = ("repair.enabled", "repair.rounds")
_REPOSITORY_PATTERNS = ("scope.allowed", "scope.protected", "environment.manifests", "review.private")
_PATTERNS = (*_REPOSITORY_PATTERNS, "test.files", "test.source_files", "skip_projects")
_OF_A_PROJECT = ("toolchain", "root", "environment", "build", "test", "checks", "services")
_FOR_EVERY_PROJECT = re.compile(
    r"environment\.(variables\..*|packages|add_packages|follow_patch|python|node|as_of|mend)"
    r"|test\.(min_ran|long_suite_seconds|selection|shards)|services\..*"
)


def read_toml(path: Path) -> dict[str, Any]:
    return _parsed(read_bytes(path, _MAX_BYTES), one_line(str(path)))


def validate(table: Table, origin: str) -> Config:
    try:
        config = Config.model_validate(table)
    except ValidationError as invalid:
        raise explained(invalid, Config, origin) from None
    of_checks = {f"checks.{one_line(name)}.config_files": c.config_files for name, c in config.checks.items()}
    for key, patterns in ({key: _value(config, key) for key in _PATTERNS} | of_checks).items():
        try:
            matches("", patterns)
        except (ValueError, re.error) as error:
            raise UsageError(
                f"In {origin}, `{key}` is not valid: {one_line(str(error))}. Correct it."
            ) from None
    return config


def configure(
    base: Tree,
    submission: Submission,
    *,
    subfolder: str = "",
    trusted: bool = True,
    operator_config: Table | None = None,
    ceilings: Table | None = None,
) -> Config:
    """Defaults, detection, the file, the operator's keys, then flags; the ceilings cap them all."""
    if submission.config is None:
        folder, written = _committed(base, subfolder)
    else:
        folder, written = subfolder, _given(submission.config, "the given configuration")
    operator = _given(operator_config, "the repository's registered configuration")
    flags, limits = _given(submission.overrides, "the options"), _given(ceilings, "the ceilings")
    if operator.get("model", {}).get("enabled") is False:
        limits = merged(limits, {"model": {"enabled": False}})
    settled = merged(written, operator)
    if not trusted:
        # A repair draws on the same budget, so anyone may ask for one unless the operator forbids it.
        offered = merged(merged(written, {"repair": {"enabled": True}}), operator)
        _check_only_lowers(flags, _capped(offered, limits))
    config = _capped(merged(settled, flags), limits)
    for name, check in config.checks.items():
        if check.enabled and not check.command and name != TYPECHECK:
            raise UsageError(
                f"The check `{one_line(name, 60)}` has no command, and only `{TYPECHECK}` is detected. "
                f'Add a line command = "..." to its table in {FILE_NAME}.'
            )
    if "root" in config.model_fields_set:
        root = _folder(config.root, base)
    elif submission.config is None and (folder or "command" in written.get("test", ())):
        root = folder  # a committed file, and its command, are written for their own folder
    else:
        root = _detected_root(base, subfolder, config)
        if submission.config is None and (own := _own_settings(base, root)):
            config = _capped(merged(merged(merged(written, own), operator), flags), limits)
    return config.model_copy(update={"root": root, "toolchain": _toolchain(base, root, config)})


def configure_other(
    base: Tree,
    main: Config,
    folder: str,
    toolchain: str,
    layers: Sequence[Table | None],
    ceilings: Table | None,
) -> Config:
    """Another project of the repository. `layers` are the given configuration, the operator's and the flags.

    Its own file says how it is tested. Limits and rules hold for the whole patch, and so are the main one's.
    """
    given, *upper = (_given(layer, "the configuration") for layer in layers)
    where, top = _committed(base, "") if layers[0] is None else ("", given)
    table = merged(_shared({} if where else top), {} if folder == main.root else _own_settings(base, folder))
    for layer in upper:
        table = merged(table, _shared(layer))
    table = {"toolchain": toolchain, **table, "root": folder or "."}
    own = configure(base, Submission(patch=b"", config=table), subfolder=folder, ceilings=ceilings)
    return main.model_copy(update={key: getattr(own, key) for key in _OF_A_PROJECT})


def _own_settings(base: Tree, folder: str) -> Table:
    """How a project is tested, by the file in its very folder."""
    if posixpath.join(folder, FILE_NAME) not in base:
        return {}
    where, table = _committed(base, folder)
    is_its_own = where == folder and posixpath.normpath(table.get("root", folder)) == (folder or ".")
    return {key: table[key] for key in _OF_A_PROJECT if key in table} if is_its_own else {}


def _shared(table: Table, prefix: str = "") -> dict[str, Any]:
    kept = {key: value for key, value in table.items() if _FOR_EVERY_PROJECT.fullmatch(prefix + key)}
    inner = {
        key: _shared(value, f"{prefix}{key}.") for key, value in table.items() if isinstance(value, dict)
    }
    return {key: value for key, value in inner.items() if value} | kept


def _parsed(content: bytes, origin: str) -> dict[str, Any]:
    text = decoded(content, origin).replace("\r\n", "\n").replace("\r", "\n")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        where = re.search(r"at line (\d+)", str(error))
        # Escapes show what a pasted line hides, such as a no-break space or a curled quote.
        line = " in " + ascii(text.split("\n")[int(where[1]) - 1][:80]) if where else ""
        raise UsageError(f"{origin} is not valid TOML: {one_line(str(error))}{line}. Correct it.") from None
    return _given(table, origin)


def _given(table: Table | None, origin: str) -> dict[str, Any]:
    """The keys that are set, checked and in their plain form."""
    return validate(table, origin).model_dump(mode="json", exclude_unset=True) if table else {}


def _committed(base: Tree, subfolder: str) -> tuple[str, Table]:
    """The nearest file at or above the project, with its paths made relative to the repository."""
    roots = projects.project_roots(base, subfolder)
    start = max(subfolder, roots[0], key=len) if len(roots) == 1 else subfolder
    folder = next((f for f in projects.upwards(start) if posixpath.join(f, FILE_NAME) in base), None)
    if folder is None:
        return "", {}
    path = posixpath.join(folder, FILE_NAME)
    origin = f"the base commit's {one_line(path)}"
    if base.entries[path].mode == LINK:
        path = posixpath.normpath(posixpath.join(folder, base.text(path)))
    if path not in base or len(content := base.read(path)) > _MAX_BYTES:
        raise UsageError(f"Cannot read {origin}: it is a link to no file, or over 1 MiB. Correct it.")
    table = _parsed(content, origin)
    if folder:
        for holder, key in ((table, "root"), (table.get("environment", {}), "dockerfile")):
            if key in holder:
                holder[key] = posixpath.normpath(posixpath.join(folder, holder[key]))
        for section, key in (name.split(".") for name in _REPOSITORY_PATTERNS):
            if patterns := table.get(section, {}).get(key):
                table[section][key] = [_rooted(pattern, folder) for pattern in patterns]
        for check in table.get("checks", {}).values():
            if patterns := check.get("config_files"):
                check["config_files"] = [_rooted(pattern, folder) for pattern in patterns]
    return folder, table


def _rooted(pattern: str, folder: str) -> str:
    """What a pattern means in the .gitignore of `folder`."""
    negation, pattern = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    return f"{negation}/{escaped(folder)}/{'' if '/' in pattern.rstrip('/') else '**/'}{pattern.lstrip('/')}"


def _leaves(table: Table) -> Iterator[tuple[str, Any]]:
    return ((".".join(keys), value) for keys, value in leaves(table))


def _value(config: Config, key: str) -> Any:
    return attrgetter(key)(config)


def _capped(table: Table, ceilings: Table) -> Config:
    """A number is a maximum, false forbids, true allows, and any other value is imposed."""

    def lowered(current: Table, limits: Table) -> dict[str, Any]:
        changes = {}
        for key, limit in limits.items():
            value = current.get(key)
            if isinstance(limit, dict):
                changes[key] = lowered(value or {}, limit)
            elif not isinstance(limit, int | float) or value is None or value > limit:
                changes[key] = limit
        return changes

    config = validate(table, "the configuration")
    return (
        validate(merged(table, lowered(config.model_dump(), ceilings)), "the ceilings")
        if ceilings
        else config
    )


def _check_only_lowers(flags: Table, config: Config) -> None:
    for key, value in _leaves(flags):
        if not (key.startswith("budget.") or key in _SWITCHES + _REPAIR_KEYS):
            raise UsageError(
                f"This key may not set `{one_line(key)}`: it may only lower budgets, ask for a repair, and "
                "turn the model, strength, review and selection off. Leave it out, or ask the operator."
            )
        if value > (allowed := _value(config, key)):
            raise UsageError(
                f"This key may not raise `{key}` from {json.dumps(allowed)} to {json.dumps(value)}. "
                "Leave it out, or ask the operator."
            )


def _detected_root(base: Tree, subfolder: str, config: Config) -> str:
    roots = projects.project_roots(base, subfolder)
    if config.test.command and roots[0] not in projects.upwards(subfolder):
        return subfolder  # a command is not meant for a folder that its writer never named
    given = _leaves(config.model_dump(include=set(_OF_A_PROJECT), exclude_defaults=True))
    if len(roots) > 1 and (key := next((k for k, _ in given if not _FOR_EVERY_PROJECT.fullmatch(k)), None)):
        raise UsageError(
            f"The repository holds more than one project, and `{one_line(key)}` is for one of them. "
            f"Put it into a {FILE_NAME} in that project's folder.{_candidates(base)}"
        )
    return roots[0]


def _folder(root: str, base: Tree) -> str:
    folder = posixpath.normpath(root.replace("\\", "/"))
    if folder != "." and not base.subtree(folder).entries:
        raise UsageError(
            f"`root` is {one_line(root)!r}, which is no folder of the base commit. "
            f"Set it to the project's folder.{_candidates(base)}"
        )
    return "" if folder == "." else folder


def _toolchain(base: Tree, root: str, config: Config) -> str:
    if config.toolchain:
        toolchain_named(config.toolchain)
    name = config.toolchain or detect_toolchain(base.subtree(root))
    if config.test.command or name:
        return name or "command"
    raise UsageError(
        f"Found no project that Patchwall knows how to test in {one_line(root) or 'the base commit'}. "
        f'Commit a {FILE_NAME}, or give one with --config, that has a line [test] and a line command = "make '
        f'test", or whatever runs the tests.{_candidates(base)}'
    )


def _candidates(base: Tree) -> str:
    found = [one_line(folder) for folder in projects.projects(base) if folder][:8]
    return f" There are projects in {', '.join(found)}: run in one, or set `root`." if found else ""
