"""The package manager and the Node that a project asks for, and the set-up that follows from them."""

import json
import re
import shlex
from dataclasses import dataclass

from patchwall_core.config import EnvironmentConfig
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.text import one_line
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import package
from patchwall_worker.languages.node.workspace import Workspace
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.tally import table, tables
from patchwall_worker.sandbox.protocol import ENV

MODULES = ("python3", "-I", f"{WATCHER}/modules.py")
BEFORE_INSTALL = f". {WATCHER}/installing.sh"
_LEAVE_OUT = """for (const path of process.argv.slice(2)) {
  const manifest = require(path);
  for (const name of JSON.parse(process.argv[1])) delete manifest.devDependencies?.[name];
  fs.writeFileSync(path, JSON.stringify(manifest, null, 2));
}"""
VARIABLES = {
    "CI": "true",
    "HUSKY": "0",
    "npm_config_update_notifier": "false",
    # These would install again, or switch to another release, before each script.
    "pnpm_config_verify_deps_before_run": "false",
    "pnpm_config_pm_on_fail": "ignore",
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "0",
    "TURBO_TELEMETRY_DISABLED": "1",
    "NX_DAEMON": "false",
}


@dataclass(frozen=True, kw_only=True)
class Installer:
    program: str
    release: str
    """The package that holds the program, in the version to take where the project names none."""
    locks: tuple[str, ...]
    frozen: str
    loose: str
    without_scripts: str = "--ignore-scripts"
    rebuild: str = "npm rebuild"
    """Runs the dependencies' own install scripts after an install without any."""


_NPM = Installer(
    program="npm",
    release="npm",
    locks=("package-lock.json", "npm-shrinkwrap.json"),
    frozen="npm ci --no-audit --no-fund",
    loose="npm install --no-audit --no-fund",
    without_scripts="--ignore-scripts --legacy-peer-deps",
)
_BERRY = Installer(
    program="yarn",
    release="@yarnpkg/cli-dist@4",
    locks=("yarn.lock",),
    frozen="yarn install --immutable",
    loose="yarn install --no-immutable",
    without_scripts="--mode=skip-build",
)
INSTALLERS = (
    Installer(
        program="pnpm",
        release="pnpm@10",
        locks=("pnpm-lock.yaml",),
        frozen="pnpm install --frozen-lockfile",
        loose="pnpm install --no-frozen-lockfile",
        rebuild="pnpm rebuild --recursive",
    ),
    Installer(
        program="yarn",
        release="yarn@1",
        locks=("yarn.lock",),
        frozen="yarn install --frozen-lockfile",
        loose="yarn install",
        without_scripts="--ignore-scripts --ignore-engines",
    ),
    Installer(
        program="bun",
        release="bun@1",
        locks=("bun.lock", "bun.lockb"),
        frozen="bun install --frozen-lockfile",
        loose="bun install",
    ),
    _NPM,
)
_RELEASES_BY_LOCK = {
    r"lockfileVersion: .?6": "8",
    r"lockfileVersion: .?5\.4": "7",
    r"lockfileVersion: .?5": "6",
    r"__metadata:\s+version: [1-4]\b": "2",
    r"__metadata:\s+version: 5\b": "3.1",
    r"__metadata:\s+version: 6\b": "3",
    r"__metadata:\s+version: [78]\b": "4.13",
    r"__metadata:\s+version: 9\b": "4.14",
    r"__metadata:": "4",
}
"""A later release would write the lock file anew, which a frozen install refuses."""
_LTS_NAMES = {"fermium": "14", "gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22", "krypton": "24"}
_VERSION_FILES = {
    ".nvmrc": r"^\s*([^#\s]+)",
    ".node-version": r"^\s*([^#\s]+)",
    ".tool-versions": r"^node(?:js)?\s+(\S+)",
}


def _development_engine(tree: Tree, key: str) -> dict[str, str]:
    found = table(package.read(tree).get("devEngines")).get(key)
    return {name: str(value) for name, value in next(iter(tables(found)), table(found)).items()}


def chosen(tree: Tree, config: EnvironmentConfig) -> tuple[Installer, str]:
    """The installer, and its version if the project names one or its lock file needs one."""
    engine = _development_engine(tree, "packageManager")
    declared = config.package_manager or package.read(tree).get("packageManager")
    name, _, version = str(declared or f"{engine.get('name', '')}@{engine.get('version', '')}").partition("@")
    locked = (each for each in INSTALLERS if any(lock in tree for lock in each.locks))
    unlocked = INSTALLERS[0] if "pnpm-workspace.yaml" in tree else _NPM
    named = (each for each in INSTALLERS if each.program == name.lstrip("^"))
    if not (installer := next(named, None) if name else next(locked, unlocked)):
        raise EnvironmentFailed(
            f"The package manager {one_line(name, 60)!r} is none of npm, pnpm, Yarn and Bun.",
            'Add a line such as `package_manager = "npm"` under [environment] in patchwall.toml.',
        )
    head = "".join(tree.text(lock)[:1000] for lock in installer.locks)
    by_lock = (release for pattern, release in _RELEASES_BY_LOCK.items() if re.search(pattern, head))
    version = version.partition("+")[0] or next(by_lock, "")
    is_berry = installer.program == "yarn" and not re.match(r"\D*(1\b|$)", version)
    return _BERRY if is_berry else installer, version


def runtime(tree: Tree, config: EnvironmentConfig) -> tuple[str, str]:
    """The range of Node's versions that the project accepts, and what says so."""
    manifest = package.read(tree)
    found = {
        name: re.search(pattern, tree.text(name), re.MULTILINE) for name, pattern in _VERSION_FILES.items()
    }
    engine = _development_engine(tree, "runtime")
    wishes = {
        "environment.node": config.node,
        **{name: match and match[1] for name, match in found.items()},
        "volta in package.json": table(manifest.get("volta")).get("node"),
        "devEngines in package.json": engine.get("name") == "node" and engine.get("version"),
        "engines in package.json": table(manifest.get("engines")).get("node"),
    }
    source, wish = next(((name, str(wish)) for name, wish in wishes.items() if wish), ("package.json", "*"))
    alias = wish.lower().removeprefix("lts/")
    return _LTS_NAMES.get(alias, "*" if alias in ("*", "lts", "node", "latest", "stable") else wish), source


def setup(tree: Tree, config: EnvironmentConfig, *, needs_bun: bool) -> list[str]:
    (installer, version), (accepted, source) = chosen(tree, config), runtime(tree, config)
    packages = Workspace(tree).packages
    has_dependencies = len(packages) > 1 or package.required(packages[0].manifest)
    if not (has_dependencies or needs_bun or installer != _NPM or accepted != "*"):
        return []
    is_own_image = bool(config.image or config.dockerfile)
    engines = table(packages[0].manifest.get("engines")).get("node") if source in _VERSION_FILES else None
    wish = [accepted, source, str(engines or "*"), *["any"] * is_own_image]
    steps = [shlex.join(["node", f"{WATCHER}/runtime.cjs", *wish])]
    name = re.sub(r"@\d+$", "", installer.release)
    releases = [f"{name}@{version}"] if version else [installer.release] * (installer != _NPM)
    releases += ["bun@1"] * (needs_bun and installer.program != "bun")
    if releases:
        steps.append(shlex.join(["npm", "install", "--global", "--force", "--prefix", ENV, *releases]))
    before, install = installing(installer, tree, config)
    # A script of the project's may need what set-up lacks, such as a browser to download.
    install += f" || {{ {install} {installer.without_scripts} && {{ {installer.rebuild} || true; }}; }}"
    return [*steps, f"{before}; {install}", store(tree)]


def installing(installer: Installer, tree: Tree, config: EnvironmentConfig) -> tuple[str, str]:
    """What has to come first, and the command that installs. A loose one still keeps what the lock pins."""
    if not config.without:
        is_frozen = config.frozen and any(lock in tree for lock in installer.locks)
        return BEFORE_INSTALL, installer.frozen if is_frozen else installer.loose
    manifests = [f"./{each.folder}package.json" for each in Workspace(tree).packages]
    leave_out = shlex.join(["node", "-e", _LEAVE_OUT, json.dumps(config.without), *manifests])
    return f"{BEFORE_INSTALL}; {leave_out}", installer.loose


def store(tree: Tree) -> str:
    """The command that moves what was installed to /env."""
    packages = Workspace(tree).packages
    beside = {name: folder for name, (folder, is_linked) in Workspace(tree).outside().items() if is_linked}
    local = json.dumps({each.name: each.folder for each in packages[1:] if each.name} | beside)
    return shlex.join([*MODULES, "store", local])
