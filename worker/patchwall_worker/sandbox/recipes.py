"""Dockerfiles, their tags and their build contexts. Nothing here reaches the engine."""

import io
import re
import tarfile
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import IO

from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import LINK, SUBMODULE, Tree
from patchwall_worker.sandbox.cache import digest
from patchwall_worker.sandbox.host_settings import FOLDER, HostSettings
from patchwall_worker.sandbox.shipment import IMAGES

DOCKERFILE = ".patchwall.Dockerfile"
DRAFT_LABEL = "patchwall.draft"
RUNTIME = "/opt/patchwall/runtime"
RUNTIME_PYTHON = (f"{RUNTIME}/lib/ld.so", "--library-path", f"{RUNTIME}/lib", f"{RUNTIME}/bin/python3")
_HOST = ".patchwall-host"
_FROM = re.compile(
    r"(?<!\\\n)^([ \t]*FROM[ \t]+(?:--\S+[ \t]+)*)(\S+)([ \t]+AS[ \t]+\S+|)[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.:=~/-]*")
# Debian's Python with its own loader and libraries, so that it runs in an image of any kind.
_RUNTIME_STAGE = f"""\
FROM patchwall-base AS runtime
RUN mkdir -p /runtime/bin /runtime/lib /runtime/path && cd /runtime \\
    && cp -L /usr/bin/python3 bin/ && cp -a /usr/lib/python3.* lib/ && rm -rf lib/python3.*/config-* \\
    && cp -L $(ldd bin/python3 lib/python3.*/lib-dynload/*.so | awk '/=> \\// {{print $3}}' | sort -u) lib/ \\
    && cp -L /usr/bin/ld.so lib/ \\
    && printf '#!/bin/sh\\nexec {" ".join(RUNTIME_PYTHON)} "$@"\\n' > path/python3 && chmod 755 path/python3
"""


def toolchain_names() -> list[str]:
    return sorted(path.stem for path in (IMAGES / "dockerfiles").glob("*.Dockerfile"))


@cache
def toolchain_dockerfile(name: str) -> str:
    if name not in toolchain_names():
        raise EnvironmentFailed(
            f"There is no image {name!r}.", f"Choose from {', '.join(toolchain_names())}."
        )
    return (IMAGES / "dockerfiles" / f"{name}.Dockerfile").read_text("utf-8")


def toolchain_of(image: str) -> str | None:
    """`FROM patchwall-base` means that toolchain's image of today."""
    name = image.removeprefix("patchwall-")
    return name if name != image and name in toolchain_names() else None


@cache
def toolchain_tag(name: str, debian_image: str) -> str:
    text = toolchain_dockerfile(name)
    parents = [toolchain_tag(p, debian_image) for image in parents_of(text) if (p := toolchain_of(image))]
    return f"patchwall-{name}:{digest(text, parents or debian_image)[:12]}"


def parents_of(dockerfile: str) -> list[str]:
    return [match[2] for match in _FROM.finditer(dockerfile)]


def on_top_of(image: str, packages: tuple[str, ...], *, with_runtime: bool) -> str:
    if odd := [name for name in packages if not _PACKAGE.fullmatch(name)]:
        raise EnvironmentFailed(
            f"{odd[0]!r} is not the name of a Debian package.", "Correct `environment.packages`."
        )
    text = f"{_RUNTIME_STAGE if with_runtime else ''}FROM {image}\nUSER 0\n"
    if packages:
        text += "RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes "
        text += f"--no-install-recommends {' '.join(packages)} && rm -rf /var/lib/apt/lists/*\n"
    return text + (f"COPY --from=runtime /runtime {RUNTIME}\n" if with_runtime else "")


def completed(dockerfile: str, resolve: Callable[[str], str], host: HostSettings, draft: str = "") -> str:
    """Each stage gets the host's settings: variables for the build alone, files under the runs' /tmp.

    In a `draft`, every layer that holds them is labelled, and the last step removes the files.
    """
    names = " ".join(sorted(host.variables))  # on one line, since each line costs a layer
    settings = f"\nCOPY {_HOST} {FOLDER}" + (f"\nARG {names}" if names else "")
    if draft:
        settings = f"\nLABEL {DRAFT_LABEL}={draft}{settings}"
        dockerfile += f'\nUSER 0\nRUN ["rm", "-rf", "{FOLDER}"]\n'
    return _FROM.sub(lambda line: line[1] + resolve(line[2]) + line[3] + settings, dockerfile)


def write_context(file: IO[bytes], dockerfile: str, host: HostSettings, tree: Tree) -> None:
    own = {_HOST + p.removeprefix(FOLDER): data for p, data in host.files.items() if p.startswith(FOLDER)}
    added: Mapping[str, bytes] = {DOCKERFILE: dockerfile.encode(), f"{_HOST}/.keep": b"", **own}
    context = tree.with_files(dict.fromkeys(_ignored(tree))).with_files(added)
    with tarfile.open(fileobj=file, mode="w") as tar:
        for path, (mode, _) in context.entries.items():
            member, data = tarfile.TarInfo(path), context.read(path)
            if mode == LINK:
                member.type, member.linkname = tarfile.SYMTYPE, data.decode("utf-8", "surrogateescape")
            elif mode == SUBMODULE:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            else:
                member.mode, member.size = mode & 0o777, len(data)
            tar.addfile(member, io.BytesIO(data))
    file.seek(0)


def _ignored(tree: Tree) -> Iterable[str]:
    from docker.utils.build import PatternMatcher

    lines = (line.strip() for line in tree.text(".dockerignore").splitlines())
    matcher = PatternMatcher([line for line in lines if line and not line.startswith("#")])
    return [path for path in tree if matcher.matches(path)]  # type: ignore[arg-type]
