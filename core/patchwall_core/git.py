"""Runs git so that no hook, prompt or inherited GIT_* variable changes what it does."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from patchwall_core.errors import Fault
from patchwall_core.files import write_atomically
from patchwall_core.text import one_line

SECONDS = 1800
_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_FIXED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
_NO_CONFIGURATION = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
# The variables that say how this host reaches remotes, and which folders it trusts.
_HOST = ("GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_CONFIG_", "GIT_ALLOW_PROTOCOL")


class GitFailed(Fault):
    reason = "git_failed"

    def __init__(self, command: str, complaint: str) -> None:
        self.complaint = one_line(complaint, 400)
        super().__init__(
            f"`git {command}` failed: {self.complaint or 'it gave no reason.'}",
            "Check the repository and the free disk space, then try again.",
        )


def start_git(
    *args: str,
    cwd: Path,
    as_user: bool = False,
    variables: Mapping[str, str] | None = None,
    stdin: int | IO[bytes] = subprocess.PIPE,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
) -> subprocess.Popen[bytes]:
    """`as_user` keeps the host's configuration, which holds its credentials and ignore rules."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or (as_user and name.startswith(_HOST))
    }
    own = {} if as_user else {**_NO_CONFIGURATION, "GIT_DIR": "."}
    try:
        return subprocess.Popen(
            ["git", *(word for option in _OPTIONS for word in ("-c", option)), "-C", str(cwd), *args],
            env={**inherited, **_FIXED, **own, **(variables or {})},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            # Away from the terminal, ssh cannot prompt, and Ctrl-C leaves us able to write traces.
            start_new_session=True,
        )
    except FileNotFoundError:
        raise Fault("git is not installed.", "Install it, as with `apt install git`.") from None


def git(
    *args: str,
    cwd: Path,
    stdin: bytes | IO[bytes] = b"",
    stdout: int | IO[bytes] = subprocess.PIPE,
    as_user: bool = False,
    variables: Mapping[str, str] | None = None,
    seconds: int = SECONDS,
) -> bytes:
    source = subprocess.PIPE if isinstance(stdin, bytes) else stdin
    with start_git(
        *args, cwd=cwd, as_user=as_user, variables=variables, stdin=source, stdout=stdout
    ) as process:
        try:
            output, complaint = process.communicate(stdin if isinstance(stdin, bytes) else None, seconds)
        except subprocess.TimeoutExpired:
            raise GitFailed(args[0], f"it did not finish within {seconds} seconds.") from None
        finally:
            process.kill()
    if process.returncode:
        raise GitFailed(args[0], complaint.decode(errors="replace"))
    return output or b""


@contextmanager
def spooled(chunks: Iterator[bytes], folder: Path) -> Iterator[IO[bytes]]:
    """A stream as a nameless file, to give to git."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(chunks)
        file.seek(0)
        yield file


def create_bare(path: Path) -> None:
    """Make an empty bare repository. It is safe to race, and quicker than `git init`."""
    if not (path / "HEAD").exists():
        for folder in ("objects/pack", "refs"):
            (path / folder).mkdir(parents=True, exist_ok=True)
        write_atomically(path / "config", b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n")
        write_atomically(path / "HEAD", b"ref: refs/heads/main\n")
