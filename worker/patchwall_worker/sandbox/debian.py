"""The host's apt settings for image builds, and a Debian image made without any registry."""

import os
import platform
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from patchwall_core.errors import EnvironmentFailed
from patchwall_worker.sandbox.connection import lost
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.host_settings import FOLDER, HostSettings, read_files
from patchwall_worker.sandbox.host_tools import answer

RELEASE = "bookworm"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_WITHOUT_LOGINS = (
    """find "$1/etc/apt" -type f -path '*/sources.list*' -exec sed -i 's#://[^/ ]*@#://#' {} +"""
)
_CARRIED_OVER = ("Acquire::http::Proxy", "Acquire::https::Proxy", "Acquire::Check-", "Acquire::Retries")


def mirrors() -> list[str]:
    """Lines of sources.list for the Debian mirrors that the host uses. Other vendors' paths look alike."""
    targets = [target for target in _index_targets() if target[3:] == ["Debian"]]
    if not targets and (codename := _debian_codename()):
        # Where apt has fetched no lists, nothing says whose a source is.
        targets = [
            target
            for target in _index_targets("--no-release-info")
            if target[0].startswith(codename) and target[2].endswith(("/debian/", "/debian-security/"))
        ]
    lines: dict[str, str] = {}
    for release, component, address, *_ in targets:
        kind = "".join(release.partition("-")[1:])
        if component == "main" and address.startswith("http") and kind in ("", "-security"):
            lines.setdefault(kind, f"deb {address} {RELEASE}{kind} main")
    return list(lines.values()) if "" in lines else []


def _index_targets(*options: str) -> list[list[str]]:
    shape = "$(RELEASE)|$(COMPONENT)|$(REPO_URI)|$(ORIGIN)"
    rows = answer("apt-get", "indextargets", *options, "--format", shape).splitlines()
    return [row.split("|", 3) for row in rows if row.count("|") >= 3]


def _debian_codename() -> str:
    with suppress(OSError):
        if (system := platform.freedesktop_os_release())["ID"] == "debian":
            return system.get("VERSION_CODENAME", "")
    return ""


def _apt_settings() -> list[str]:
    return [line for line in answer("apt-config", "dump").splitlines() if line.startswith(_CARRIED_OVER)]


def with_apt(host: HostSettings, *, own_image: bool) -> HostSettings:
    """Another's image may be of any distribution, so it keeps its mirrors."""
    lines = _apt_settings()
    logins = read_files(["/etc/apt/auth.conf", *sorted(Path("/etc/apt/auth.conf.d").glob("*.conf"))])
    lines += [f'Acquire::https::CaInfo "{FOLDER}/ca.pem";', f'Dir::Etc::netrc "{FOLDER}/auth.conf";']
    files = {f"{FOLDER}/auth.conf": b"\n".join(logins)}
    if own_image and (sources := mirrors()):
        files[f"{FOLDER}/sources.list"] = "\n".join([*sources, ""]).encode()
        lines += [f'Dir::Etc::SourceList "{FOLDER}/sources.list";', 'Dir::Etc::SourceParts "/dev/null";']
    files[f"{FOLDER}/apt.conf"] = "\n".join([*lines, ""]).encode()
    return HostSettings({**host.variables, "APT_CONFIG": f"{FOLDER}/apt.conf"}, {**host.files, **files})


def missing_for_bootstrap() -> list[str]:
    needs = {
        "mmdebstrap": shutil.which("mmdebstrap"),
        "debian-archive-keyring": KEYRING.exists(),
        "uidmap": os.geteuid() == 0 or shutil.which("newuidmap"),
    }
    return [package for package, present in needs.items() if not present]


@contextmanager
def bootstrapped(host: HostSettings, deadline: float, stop: Event) -> Iterator[Path]:
    """A tar file of a minimal Debian."""
    if missing := missing_for_bootstrap():
        raise EnvironmentFailed(
            f"No registry answers, and making the base image without one needs {', '.join(missing)}.",
            f"Run `sudo apt-get install {' '.join(missing)}`, or name an image in PATCHWALL_DEBIAN_IMAGE.",
        )
    with TemporaryDirectory(prefix="patchwall-") as folder:
        tar, log = Path(folder, "debian.tar"), Path(folder, "log")
        argv = ["mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", f"--keyring={KEYRING}"]
        # mmdebstrap reads none of the host's apt settings, and would leave those it is given in the image.
        argv += [f"--aptopt={line}" for line in _apt_settings()]
        argv += ['--customize-hook=rm -f "$1/etc/apt/apt.conf.d/99mmdebstrap"']
        argv += [f"--customize-hook={_WITHOUT_LOGINS}"]
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*argv, RELEASE, tar, *mirrors()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            while process.poll() is None and time.monotonic() < deadline:
                if stop.wait(0.2):
                    raise lost("was stopped")
        finally:
            if late := process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)  # it undoes its own mounts
                process.wait()
        if process.returncode:
            text = host.scrub(log.read_text(errors="replace"))
            advice = "Name a Debian 12 image that the engine has in PATCHWALL_DEBIAN_IMAGE."
            raise failure("Making the base image", text, advice, "time" if late else None)
        yield tar
