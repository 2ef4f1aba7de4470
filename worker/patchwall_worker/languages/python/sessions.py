"""The environment in which tox, nox or Hatch runs the tests, in tox.toml's keys."""

import ast
import re
import shlex
from contextlib import suppress

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python.factors import MOST_NAMES, if_it_applies, spelt_out
from patchwall_worker.languages.python.files import (
    Table,
    module_of,
    parse_ini,
    string,
    strings,
    table,
    text_of,
)

_REFERENCE = re.compile(r"\{\[([^\]]+)\](\w+)\}")
_PYTHON = re.compile(r"py(\d[\d.]*)?|3\.\d+")
_UNSTEADY = re.compile(r"main|master|dev|nightly|upstream|pre\b|min|oldest|lowest|pypy|win|mac")
_NOT_THE_TESTS_OWN = re.compile(r"(PYTHON|PIP_|UV_|COV|VIRTUAL|LD_|TOX).*|PATH|HOME|TMPDIR|.*\W.*|")


def _factors(names: list[str]) -> set[str]:
    """Those of the last steady environment for the image's Python, or failing that for any."""
    tests = [name for name in names if any(map(_PYTHON.fullmatch, name.split("-")))]
    ranked = sorted(tests, key=lambda name: (not _UNSTEADY.search(name), bool(re.search(r"3\.?11", name))))
    return {*(ranked[-1].split("-") if ranked else ()), "linux"}


def _tox_ini(text: str) -> Table:
    sections = parse_ini(text)
    listed = string(sections, "tox", "envlist") or string(sections, "tox", "env_list")
    factors = _factors(spelt_out(listed))

    def lines(section: str, key: str, seen: set[tuple[str, str]]) -> list[str]:
        if (section, key) in seen or len(seen) > MOST_NAMES:
            return []
        seen.add((section, key))
        found = []
        for line in (if_it_applies(each, factors) for each in strings(sections, section, key)):
            other = _REFERENCE.fullmatch(line)
            found += lines(other[1], other[2], seen) if other else [line]
        return found

    settings = {key: lines("testenv", key, set()) for key in table(sections, "testenv")}
    pairs = (line.partition("=") for key in ("setenv", "set_env") for line in settings.get(key, ()))
    return {**settings, "set_env": {name.strip(): value.strip() for name, _, value in pairs}}


def _nox(tree: Tree) -> Table:
    """What the session `tests` installs by name, or else the first session that calls pytest."""
    module = module_of(tree, "noxfile.py")
    sessions = [n for n in (module.body if module else ()) if isinstance(n, ast.FunctionDef)]
    named = [n for n in sessions if n.name in ("test", "tests")]
    found: Table = {"deps": [], "extras": [], "dependency_groups": [], "set_env": {}}
    chosen = named or [n for n in sessions if n.decorator_list and "'pytest'" in ast.unparse(n)]
    for call in (node for session in chosen[:1] for node in ast.walk(session) if isinstance(node, ast.Call)):
        words = [a.value for a in call.args if isinstance(a, ast.Constant) and isinstance(a.value, str)]
        text, method = shlex.join(words), getattr(call.func, "attr", "")
        if method == "install":
            joined = re.sub(r"(?m)^(-[rc]|--(?:requirement|constraint|group))\n", r"\1 ", "\n".join(words))
            found["deps"] += joined.splitlines()
        if method == "dependency_groups":
            found["dependency_groups"] += words
        for key, flag in (("extras", "extra"), ("dependency_groups", "group")):
            found[key] += re.findall(rf"--{flag}[ =]([\w.-]+)", text)
        for keyword in call.keywords if method == "run" else ():
            with suppress(ValueError, TypeError, RecursionError):
                found["set_env"] |= table(ast.literal_eval(keyword.value)) if keyword.arg == "env" else {}
    return found


def sessions(tree: Tree) -> dict[str, Table]:
    """By the file that describes it."""
    tox = table(parse_toml(text_of(tree, "pyproject.toml")), "tool", "tox")
    setup_cfg = text_of(tree, "setup.cfg")
    return {
        "tox.ini": _tox_ini(text_of(tree, "tox.ini")),
        "tox.toml": table(parse_toml(text_of(tree, "tox.toml")), "env_run_base"),
        "pyproject.toml": table(tox, "env_run_base") or _tox_ini(string(tox, "legacy_tox_ini")),
        "setup.cfg": _tox_ini(setup_cfg.replace("[tox:tox]", "[tox]")) if "[tox:tox]" in setup_cfg else {},
        "noxfile.py": _nox(tree),
    }


def hatch_environments(tree: Tree) -> Table:
    """Each with what it inherits. That of `hatch test` inherits nothing."""
    found = table(parse_toml(text_of(tree, "pyproject.toml")), "tool", "hatch", "envs")
    found |= table(parse_toml(text_of(tree, "hatch.toml")), "envs")
    return {
        name: table(found, string(own, "template") or ("" if name == "hatch-test" else "default"))
        | table(own)
        for name, own in found.items()
    }


def variables(tree: Tree, folder: str) -> dict[str, str]:
    """Those that the tests are given, where their values are known. The project lies at `folder`."""
    hatch = hatch_environments(tree)
    name = next((name for name in ("hatch-test", "test", "tests") if name in hatch), "default")
    found = table(hatch, name, "env-vars")
    for settings in sessions(tree).values():
        found |= table(settings, "set_env")
    values = {
        name: re.sub(
            r"\{(?:tox_?inidir|tox_?root|root)\}|\{env:\w+:([^{}]*)\}",
            lambda m: folder if m[1] is None else m[1],
            value,
        )
        for name, value in found.items()
        if isinstance(value, str) and not _NOT_THE_TESTS_OWN.fullmatch(name)
    }
    return {name: value for name, value in values.items() if not re.search(r"[{\0]", value)}
