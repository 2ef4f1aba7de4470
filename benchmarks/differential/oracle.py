"""A plain install and the plain test command, on the host. Nothing here comes from Patchwall."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.differential.manifests import BUILD_TOOLS
from benchmarks.differential.project import Project
from benchmarks.differential.steps import Files, write

INSTALL = Path(__file__).with_name("install.py")
INSTALL_SECONDS = 120


@dataclass(frozen=True)
class Plain:
    result: str
    """`green`, or what went wrong."""
    log: str

    @property
    def green(self) -> bool:
        return self.result == "green"


def _find_uv() -> str:
    found = shutil.which("uv") or shutil.which("uv", path=Path(__file__).parents[2] / ".tools/bin")
    if not found:
        raise FileNotFoundError("The plain runs need uv. Run `make install`, or put uv on the PATH.")
    return found


def _run(
    argv: Sequence[str | Path], folder: Path, variables: Mapping[str, str], seconds: int
) -> tuple[int | None, str]:
    """The exit status, or None after a hang, and the output."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(argv, cwd=folder, env=variables, process_group=0, **streams)
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return status, log.read()[-4000:]


class Oracle:
    """The backends and each set of test tools are installed once, so that a tree costs only its own build."""

    def __init__(self, folder: Path, tool_sets: Iterable[tuple[str, ...]]) -> None:
        self._folder, self._uv = folder, _find_uv()
        self._builder = self._environment((*BUILD_TOOLS, "installer"))
        self._testers = {tools: self._environment(tools) for tools in set(tool_sets)}

    def _environment(self, packages: tuple[str, ...]) -> Path:
        path = self._folder / "-".join(["with", *packages])
        uv, variables = [self._uv, "--quiet", "--no-config"], {"UV_SYSTEM_CERTS": "1", **os.environ}
        subprocess.run([*uv, "venv", "--python", sys.executable, path], env=variables, check=True)
        if packages:
            subprocess.run([*uv, "pip", "install", "--python", path, *packages], env=variables, check=True)
        return path

    def check(self, project: Project, files: Files) -> Plain:
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            scratch = Path(name)
            tree, site, programs = scratch / "tree", scratch / "site", self._testers[project.tools] / "bin"
            write(files, tree)
            variables = {"PATH": os.defpath, "HOME": name, "TMPDIR": name, "LANG": "C.UTF-8"}
            if project.backend:
                install = [self._builder / "bin/python", "-P", INSTALL, site, programs / "python"]
                status, log = _run(install, tree, variables, INSTALL_SECONDS)
                if status is None:
                    raise TimeoutError(f"A plain install did not end:\n{log}")
                if status:
                    return Plain("install fails", log)
            variables |= {"PATH": f"{programs}:{site}/bin:{os.defpath}", "PYTHONPATH": str(site)}
            status, log = _run(shlex.split(project.command), tree, variables, project.test_seconds)
            return Plain({0: "green", None: "tests hang"}.get(status, "tests fail"), log)
