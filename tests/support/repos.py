"""Real git repositories and real diffs. A file's content is text or bytes, and None deletes it."""

import os
import subprocess
from pathlib import Path

GIT_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z",
}


def git(repo, *args, stdin=b""):
    variables = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | GIT_VARIABLES
    done = subprocess.run(["git", *args], cwd=repo, env=variables, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(repo, files, message="Change"):
    write_files(repo, files)
    git(repo, "add", "-A", "--force")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return git(repo, "rev-parse", "HEAD").decode().strip()


def make_repo(path, files):
    path = Path(path)
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "-q", "--template=", "-b", "main")
    commit(path, files, "Start")
    return path


def make_diff(repo, files, *options):
    """The diff from HEAD to HEAD with `files`. The repository is left at HEAD."""
    write_files(repo, files)
    git(repo, "add", "-A", "--force")
    diff = git(repo, "diff", "--cached", "--binary", *options)
    git(repo, "reset", "-q", "--hard")
    return diff
