"""Finds the host's toolchains for bubblewrap, and the least of the disk that each needs."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_RUST = ("cargo", "rustc", "rustdoc")


@dataclass(frozen=True)
class Tool:
    program: Path
    shown: Path
    """Its installation folder, or the program alone."""


def own_python() -> Tool:
    prefix = Path(sys.base_prefix).resolve()
    program = prefix / "bin" / f"python{sys.version_info.major}.{sys.version_info.minor}"
    return Tool(program if program.exists() else Path(sys.executable).resolve(), prefix)


def find(name: str) -> Tool | None:
    if name in ("python", "python3", own_python().program.name):
        return own_python()
    found = shutil.which(name)
    if re.fullmatch(r"python3\.\d+", name):
        found = _managed_python(name) or (
            found and answer(found, "-I", "-c", "import sys; print(sys.executable)")
        )
    elif name in _RUST and (rustc := shutil.which("rustc")):
        # rustup's proxies need its whole home, which holds registry tokens.
        found = shutil.which(name, path=f"{answer(rustc, '--print', 'sysroot')}/bin") or found
    if not found:
        return None
    real = Path(found).resolve()
    # npm and mvn are links from one installation's bin into another folder.
    program = Path(found).parent.resolve() / name if real.name != name else real
    return Tool(program, _installation(program))


def _installation(program: Path) -> Path:
    prefix, home = program.parent.parent, Path.home().resolve()
    holds_more = home.is_relative_to(prefix) or (prefix.parent == home and prefix.name.startswith("."))
    return (
        prefix if program.parent.name == "bin" and (prefix / "lib").is_dir() and not holds_more else program
    )


def _managed_python(name: str) -> str | None:
    version = name.removeprefix("python")
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions"
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or Path.home() / ".local/share/uv/python")
    found = [*pyenv.glob(f"{version}.*/bin/{name}"), *uv.glob(f"cpython-{version}.*/bin/{name}")]
    return str(max(found)) if found else None


def answer(*argv: str) -> str:
    """A program's output; empty if it is absent or fails."""
    try:
        result = subprocess.run(argv, cwd="/", capture_output=True, text=True, timeout=30, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return result.stdout.strip()


def missing_packages(packages: tuple[str, ...]) -> list[str]:
    """Debian packages that the host lacks. Another kind of host is taken to have their like."""
    if not packages or not shutil.which("dpkg-query"):
        return []
    status = "--showformat=${db:Status-Status}"
    return [
        name for name in packages if "installed" not in answer("dpkg-query", "-W", status, "--", name)[:9]
    ]
