"""The recipe for people: as a patchwall.toml for `init`, and as lines for `doctor`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import tomlkit

from patchwall.cli.checkup import Check
from patchwall.intake.ci import Ci
from patchwall.intake.ci.recipe import Recipe, Value
from patchwall.intake.configuration import configure
from patchwall.repositories import Repositories
from patchwall_core.errors import PatchwallError, UsageError
from patchwall_core.submission import Submission
from patchwall_core.text import one_line


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_dotted([key])} = {_spelt(each)}' for key, each in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    return tomlkit.string(value).as_string() if isinstance(value, str) else json.dumps(value)


def _dotted(keys: Iterable[str]) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys)


def _by_key(values: Iterable[Value]) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Each key once, with its value in TOML and its places."""
    groups: dict[tuple[str, ...], list[Value]] = {}
    for value in values:
        groups.setdefault(value.keys, []).append(value)
    for keys, group in groups.items():
        whole = [each.value for each in group] if group[-1].is_item else group[-1].value
        yield keys, _spelt(whole), one_line(", ".join(dict.fromkeys(each.place for each in group)), 300)


def as_toml(values: Iterable[Value], recipe: Recipe) -> str:
    tables: dict[tuple[str, ...], list[str]] = {(): []}
    for keys, value, places in _by_key(values):
        tables.setdefault(keys[:-1], []).append(f"{_dotted(keys[-1:])} = {value}  # {places}")
    parts = [[f"[{_dotted(keys)}]"] * bool(keys) + lines for keys, lines in tables.items()]
    parts += [[f"# Skipped {one_line(str(each), 300)}" for each in recipe.skipped]] * bool(recipe.skipped)
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def explain(repo: str | None, revision: str, home: Path) -> Iterator[Check]:
    """Without `repo`, the current folder's project, if there is one."""
    with ExitStack() as held:
        try:
            repositories = held.enter_context(closing(Repositories(home)))
            base = repositories.resolve(repo or ".", revision)
        except (PatchwallError, OSError):  # No repository is here, or the checks of git or the disk failed.
            if repo or revision != "HEAD":
                raise
            return
        try:
            tree = repositories.objects(base.repo).tree(base.tree)
            config = configure(tree, Submission(patch=b""), subfolder=base.subfolder)
        except UsageError as error:
            yield Check("project", "failed" if repo else "note", str(error))
            return
        recipe = Ci(tree).recipe(config)
    yield Check("project", "ok", f"{config.toolchain}, in {one_line(config.root) or 'the root folder'}")
    if recipe.job:
        yield Check(
            "ci", "ok", f"follows the job {recipe.job}{'' if recipe.values else ', which adds nothing'}"
        )
    elif recipe.why_not:
        yield Check("ci", "note", recipe.why_not, "Detection alone sets the project up.")
    for keys, value, places in _by_key(recipe.values):
        yield Check("ci", "ok", f"{_dotted(keys)} = {value}  # {places}")
    for omission in recipe.skipped:
        yield Check("ci", "note", f"skipped {omission}")
