"""Unpacks Debian's packages of libraries into /env/debian, for when their own registry cannot be reached.

Each argument is one library: the names that its package may have, with commas between them.
"""

import shutil
import subprocess
import sys
from pathlib import Path

TARGET, STATE = Path("/env/debian"), Path("/tmp/apt")
OPTIONS = [
    f"-oDir::State::Lists={STATE}/lists",
    f"-oDir::Cache={STATE}",
    "-oDir::Etc::SourceList=/tmp/host/sources.list",
    "-oDir::Etc::Trusted=/usr/share/keyrings/debian-archive-keyring.gpg",
    "-oAcquire::https::CaInfo=/tmp/host/ca.pem",
    "-oDebug::NoLocking=1",
]


def apt(program: str, *arguments: str) -> str:
    return subprocess.run(
        [program, *OPTIONS, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def mend_links() -> None:
    """A link may lead into a package that the image already has."""
    for link in [path for path in TARGET.rglob("*") if path.is_symlink() and not path.exists()]:
        meant = link.resolve()
        other = Path("/", meant.relative_to(TARGET)) if TARGET in meant.parents else Path(f"{TARGET}{meant}")
        if other.exists():
            link.unlink()
            link.symlink_to(other)


def unpack(libraries: list[str]) -> None:
    for folder in (STATE / "lists/partial", STATE / "archives/partial", TARGET):
        folder.mkdir(parents=True, exist_ok=True)
    if not (shutil.which("apt-get") and apt("apt-get", "update", "--print-uris").strip()):
        sys.exit("The registry cannot be reached, and this host has no Debian mirror to stand in for it.")
    apt("apt-get", "update")
    known = set(apt("apt-cache", "pkgnames", "--all-names").split())
    chosen = {each: next((name for name in each.split(",") if name in known), "") for each in libraries}
    wanted = sorted(set(filter(None, chosen.values())))
    apt("apt-get", "install", "--download-only", "--reinstall", "--yes", "--no-install-recommends", *wanted)
    for package in STATE.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, TARGET], check=True)
    shutil.rmtree(TARGET / "usr/share/doc", ignore_errors=True)
    mend_links()
    absent = [each.split(",")[0] for each, name in chosen.items() if not name]
    notice = f"The registry could not be reached in set-up. Debian's versions stand in: {', '.join(wanted)}."
    (TARGET / "NOTICE").write_text(notice + (f" Debian has no {', '.join(absent)}.\n" if absent else "\n"))


if __name__ == "__main__":
    unpack(sys.argv[1:])
