"""For projects whose code calls git: a checkout of one commit, and a user who can make further ones."""

import os
import re

from patchwall_core.tree import SUBMODULE, Tree
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import WORK, Outcome

_USES_GIT = re.compile(
    rb"""["'`(]git["' ]|["'/]\.git["'/]|^\s*git [a-z-]|\b(?:import|from) git\b|\bsh\.git\b"""
    rb"|pygit2|dulwich|(?:simple|isomorphic|go)-git|nodegit|\bgit2\b|\bjgit\b",
    re.M,
)
_NEVER_RUN_BY_TESTS = re.compile(
    r"(.*/)?((docs?|\.\w+|node_modules|vendor|third_party)/.*|(setup|noxfile|versioneer|release\w*)\.\w+)",
    re.S,
)
_MOST_REMEMBERED = 200_000
_uses_git: dict[str, bool] = {}
_SCRIPT = f"""
cd {WORK} && command -v git || exit 0
git config --global user.name Patchwall && git config --global user.email patchwall@invalid
rm -rf .git && git init -q --template= && git symbolic-ref HEAD refs/heads/main || exit 0
git -c core.compression=0 update-index --add --remove -z --stdin
git -c gc.auto=0 commit -q --allow-empty -m "The tree under test" && test -n "$1" && git tag -- "$1"
"""
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-01T00:00:00Z")


def looks_for_git(tree: Tree) -> bool:
    """Committing reads every file again before each run, which other projects are spared."""
    if len(_uses_git) > _MOST_REMEMBERED:
        _uses_git.clear()
    for path, (mode, blob) in tree.entries.items():
        if (found := _uses_git.get(blob)) is None and mode != SUBMODULE and CODE.fullmatch(path):
            code = tree.read(path)
            found = _uses_git[blob] = (b"git" in code or b"dulwich" in code) and bool(_USES_GIT.search(code))
        if found and not _NEVER_RUN_BY_TESTS.fullmatch(path):
            return True
    return False


def commit(shell: Shell, tree: Tree, version: str | None) -> Outcome:
    """The commit holds the tree under test, so neither the base nor any later history can be read from it."""
    paths = b"".join(
        os.fsencode(path) + b"\0" for path, entry in tree.entries.items() if entry.mode != SUBMODULE
    )
    return shell.run(["sh", "-c", _SCRIPT, "sh", version or ""], variables=_DATES, stdin=paths)
