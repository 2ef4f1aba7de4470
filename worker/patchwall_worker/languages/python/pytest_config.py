"""pytest's configuration, in the files that it shares with the package's."""

import re
from dataclasses import dataclass

import tomlkit
from tomlkit.exceptions import TOMLKitError

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml
from patchwall_worker.languages.python.files import Table, parse_ini, strings, table, text_of

PLUGIN_SIGNS = {
    "pytest-cov": r"--(no-)?cov\b",
    "pytest-xdist": r"(^| )(-n ?(\d|auto|logical)|--numprocesses|--dist\b)",
    "pytest-timeout": r"--timeout\b|\[timeout",
    "pytest-asyncio": r"--asyncio-mode|\[asyncio_",
    "pytest-benchmark": r"--benchmark-",
    "pytest-django": r"--(ds|reuse-db|nomigrations|no-migrations)\b|\[DJANGO_SETTINGS_MODULE",
    "pytest-env": r"\[env\]",
    "pytest-html": r"--html\b",
    "pytest-mock": r"\[mock_",
    "pytest-randomly": r"--randomly-",
    "pytest-rerunfailures": r"--reruns\b",
    "pytest-socket": r"--(disable-socket|allow-hosts|allow-unix-socket)",
    "pytest-doctestplus": r"--doctest-(plus|rst)|\[doctest_plus",
    "pytest-instafail": r"--instafail",
    "pytest-trio": r"\[trio_mode",
    "hypothesis": r"--hypothesis-",
    "typeguard": r"--typeguard-",
    "xdoctest": r"--xdoc",
}
INI_HEADER = re.compile(r"^\[([^\]\n]+)\].*$", re.M)
RUNNER_SECTION = re.compile(r"(tool[.:])?(pytest|coverage)([.:].*)?")
RUNNER_TOOLS = ("pytest", "coverage")
SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")


@dataclass(frozen=True)
class PytestConfig:
    settings: Table

    @classmethod
    def read(cls, tree: Tree) -> "PytestConfig":
        for path in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"):
            if path in tree:
                parse = parse_toml if path.endswith("toml") else parse_ini
                return cls(table(parse(text_of(tree, path)), "pytest"))
        found = (
            _runner_settings(path, text_of(tree, path)) for path in ("pyproject.toml", "tox.ini", "setup.cfg")
        )
        return cls(next(filter(None, found), {}))

    def words(self, key: str) -> list[str]:
        return " ".join(strings(self.settings, key)).split()

    def doctest_globs(self) -> list[str]:
        return re.findall(r"""--doctest-glob[= ]["']?([^\s"']+)""", " ".join(self.words("addopts")))

    def plugins(self) -> list[str]:
        """Those that the options and keys show to be needed, declared or not."""
        signs = " ".join([*self.words("addopts"), *(f"[{key}]" for key in self.settings)])
        implied = [plugin for plugin, sign in PLUGIN_SIGNS.items() if re.search(sign, signs)]
        return implied + self.words("required_plugins")


def _runner_settings(name: str, text: str) -> Table:
    if name.endswith(".toml"):
        settings = table(parse_toml(text), "tool", "pytest")
        return table(settings, "ini_options") or settings
    return table(parse_ini(text), "tool:pytest") or table(parse_ini(text), "pytest")


def _split_ini(text: str) -> tuple[str, str]:
    """The package's sections, and the runner's."""
    headers = list(INI_HEADER.finditer(text))
    starts = [header.start() for header in headers] + [len(text)]
    parts = [text[: starts[0]], ""]
    for header, end in zip(headers, starts[1:], strict=True):
        is_runner = RUNNER_SECTION.fullmatch(header[1].strip())
        parts[bool(is_runner)] += text[header.start() : end].removesuffix("\n") + "\n"
    return parts[0], parts[1]


def _runner_part(name: str, text: str) -> object:
    if name.endswith(".toml"):
        return [table(parse_toml(text), "tool").get(tool) for tool in RUNNER_TOOLS]
    return _split_ini(text)[1].strip(), _runner_settings(name, text)


def _mix_toml(ours: str, theirs: str) -> str:
    try:
        document, wanted = tomlkit.parse(ours), table(parse_toml(theirs), "tool")
        for tool in RUNNER_TOOLS:
            document.get("tool", {}).pop(tool, None)
            if tool in wanted:
                document.setdefault("tool", tomlkit.table(is_super_table=True))[tool] = wanted[tool]
        return tomlkit.dumps(document)
    except (TOMLKitError, AttributeError, TypeError, RecursionError):
        return theirs


def mix_shared_file(path: str, source: Tree, tests: Tree) -> bytes | None:
    ours, theirs = text_of(source, path), text_of(tests, path)
    wanted = _runner_part(path, theirs)
    if _runner_part(path, ours) == wanted:
        return source.read(path) if path in source else None
    is_toml = path.endswith(".toml")
    mixed = _mix_toml(ours, theirs) if is_toml else f"{_split_ini(ours)[0]}\n{_split_ini(theirs)[1]}"
    if _runner_part(path, mixed) == wanted and not (is_toml and parse_toml(mixed) == parse_toml(theirs)):
        return mixed.encode()
    # The runner's settings must be right above all.
    return tests.read(path) if path in tests else None
