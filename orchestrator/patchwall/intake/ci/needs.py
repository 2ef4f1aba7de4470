"""What the job gives its tests: a runtime, packages, variables, services and preparations."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from patchwall.intake.ci.jobs import SECRET, Job, Skipped, is_known, like, place_of
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command, joined, operands, values_of
from patchwall_core.config import EnvironmentConfig
from patchwall_core.config_services import MAX_SERVICES, ServiceConfig, image_name, is_host_name, kind_of
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import Scalar
from patchwall_worker.languages.node import installers
from patchwall_worker.languages.python.package import read_package
from patchwall_worker.languages.python.plan import PYTHONS
from patchwall_worker.mending.compose import loading

Found = Iterator[Value | Skipped]
RELEASES = {"python": PYTHONS[:-1], "node": ("24", "22", "26", "20", "18", "16")}
"""In the order in which we would rather take them. The first is the image's."""
_OUR_PACKAGES = re.compile(
    r"(python|pypy|gcc|g\+\+|clang|llvm|libc\+\+|libstdc|openjdk|default-j|golang|docker|chrom|google-|firefox"
    r"|texlive|qemu|mingw|wine|linux-|libpython|apt-|software-prop|postgresql(?!-client)|(default-)?mysql-server"
    r"|mariadb-server|redis).*|.*(-multilib|:i386|-cross)|build-essential|make|git|pkg-config|ca-certificates|tzdata"
    r"|sudo|curl|wget|nodejs|npm|yarn|cargo|rustc|cmake|ninja-build|ccache|lcov|gcovr|valgrind|doxygen|xvfb"
)
"""The images have them, or the tests that we run have no use for them."""
_OUR_VARIABLES = re.compile(
    r"(PATCHWALL|GITHUB|GH|GIT|CI|RUNNER|ACTIONS|PIP|PIPENV|UV|POETRY|PDM|HATCH|TOX|NOX|CONDA|COVERAGE|CODECOV"
    r"|COVERALLS|CARGO|RUSTUP|SCCACHE|CCACHE|NPM|YARN|PNPM|COREPACK|TURBO|NX|MAVEN|GRADLE|JAVA|JDK|DOCKER|LD|LC"
    r"|SSL|XDG|CMAKE|CTEST|DEBIAN|SETUPTOOLS|PYTEST|VIRTUAL|CGO|SONAR|FF)(_.*)?|(PYTHON|TOX|NOX|RUST|_JAVA).*"
    r"|GO(PATH|FLAGS|PROXY|ROOT|CACHE|BIN|OS|ARCH|TOOLCHAIN|MODCACHE|111MODULE|PRIVATE|SUMDB|WORK)"
    r"|.*(COLORS?|_PROXY|VERSIONS?|FLAGS|CA_BUNDLE|CA_CERTS)|PATH|HOME|SHELL|TERM|TMPDIR|LANG|CC|CXX|OS|NODE|PGDATA"
    r"|DISPLAY|BASH_ENV",
    re.I,
)
"""They steer the CI system, an installer or a compiler, all of which we set up ourselves."""


def release_of(job: Job, toolchain: str) -> str | None:
    """None where the job asks for no particular one."""
    version = job.runtimes.get(toolchain, "").strip()
    if not is_known(version) or re.fullmatch(r"3(\.x)?|lts.*|latest|current|node|\*|", version):
        return None
    usual = re.fullmatch(r"(3\.\d+)(\.[\dx]+)?" if toolchain == "python" else r"v?(\d+)(\.[\dx]+)*", version)
    return usual[1] if usual else version


def runtime(tree: Tree, toolchain: str, job: Job, every: Sequence[Job]) -> Found:
    """Only if the project names none, and the image's lies outside the range that the CI tests."""
    releases, tested = RELEASES.get(toolchain, ()), {release_of(each, toolchain) for each in every}
    if None in tested or (release := release_of(job, toolchain)) not in releases:
        return
    if toolchain == "node":
        is_settled = not re.match("engines|package", installers.runtime(tree, EnvironmentConfig())[1])
    else:
        floor = re.search(r">=?\s*3\.(\d+)|[\^~=]=?\s*3\.(\d+)", read_package(tree).python)
        is_settled = ".python-version" in tree or bool(floor and f"3.{floor[1] or floor[2]}" == release)
    numbers = [int(str(each).removeprefix("3.")) for each in (releases[0], *(tested & set(releases)))]
    if not (is_settled or min(numbers[1:]) <= numbers[0] <= max(numbers[1:])):
        yield Value(("environment", toolchain), release, place_of(job.runtimes[toolchain]))


def packages(commands: Sequence[Command]) -> Found:
    if any(re.match(r"(add-apt-repository|apt-add-repository|apt-key) ", each.line) for each in commands):
        return  # The names may be of that other source.
    for command in commands:
        words = [command.words[place] for place in operands(command.words, "-[ot]")]
        if command.program in ("apt", "apt-get") and words[1:2] == ["install"]:
            for name in (word.partition("=")[0] for word in words[2:]):
                if re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name) and not _OUR_PACKAGES.fullmatch(name):
                    yield Value(("environment", "packages"), name, place_of(command.source), is_item=True)


def requirements(tree: Tree, root: str, commands: Sequence[Command]) -> Iterator[Scalar]:
    """In the spelling of `environment.requirements`."""
    valued = (
        r"-[rcfitp]|--(requirement|constraint|group|python|(extra-)?index-url|upgrade-strategy|\w+-binary)"
    )
    for command in (each for each in commands if each.words[:2] == ("pip", "install")):
        words = command.words[2:]
        paths = (joined(command.folder, path) for path in values_of(words, "-r", "--requirement"))
        lines = [f"-r {posixpath.relpath(f'/{path}', f'/{root}')}" for path in paths if path in tree]
        lines += [f"--group {name}" for name in values_of(words, "--group") if command.folder == root]
        for word in (words[place] for place in operands(words, valued)):
            folder, _, extras = word.partition("[")
            if extras and joined(command.folder, folder) == root:
                lines.append(f".[{extras}")
            elif re.fullmatch(r"[A-Za-z][\w.-]*(\[[\w, -]*\])?\s*([<>=!~;][^/]*)?", word):
                lines += [word] * (not re.search(r"\.(whl|gz|txt|zip)$", word))
        yield from (like(command.source, line) for line in lines if is_known(line) and "../" not in line)


def variables(job: Job, test: Command) -> Found:
    """Those of the command that are the project's own."""
    absent = {image_name(service.image) for service in job.services if not service.kind} - RELEASES.keys()
    given = dict(test.variables)
    for module in values_of(test.words, "--settings") if test.program != "pytest" else ():
        given["DJANGO_SETTINGS_MODULE"] = like(test.source, module)
    for name, value in given.items():
        is_meant = value or value.path.endswith((".yml", ".yaml"))  # Scripts keep empty ones for themselves.
        if _OUR_VARIABLES.fullmatch(name) or not (is_meant and re.fullmatch(r"[A-Za-z_]\w*", name)):
            continue
        if SECRET in value:
            yield Skipped(like(value, name), "it is a secret")
        elif any(server and server in f"{name} {value}".lower() for server in absent):
            yield Skipped(like(value, name), "its service is not run")
        elif (
            is_known(value) and not re.match(r"~|/(?!(work|tmp)\b)|production$", value) and len(value) < 2000
        ):
            yield Value(("environment", "variables", name), str(value), place_of(value))


def services(job: Job, root: str = "") -> Found:
    for place, service in enumerate(job.services):
        if not service.kind:
            yield Skipped(service.image, "only PostgreSQL, Redis, MySQL and MariaDB are run")
            continue
        own = re.compile(r"(POSTGRES(QL)?|MYSQL|MARIADB|REDIS)_\w+")
        table = {
            "image": str(service.image) if is_known(service.image) else image_name(service.image),
            "kind": None if kind_of(service.image) else service.kind,
            "ports": list(service.ports),
            "aliases": [name for name in service.aliases if is_host_name(name) and name != service.name],
            "variables": {
                k: str(v) for k, v in service.variables.items() if own.fullmatch(k) and is_known(v)
            },
        }
        try:
            ServiceConfig.model_validate(table)
        except ValidationError:
            table = {}
        if table and is_host_name(service.name) and place < MAX_SERVICES:
            given = {key: value for key, value in table.items() if value}
            yield Value(("services", service.name), given, place_of(service.image))
            for command in loading(service.name, given, service.first_scripts, root):
                yield Value(("test", "prepare"), command, place_of(service.image), is_item=True)
        else:
            yield Skipped(
                service.image, "its name or its ports cannot be used, or there are too many services"
            )
