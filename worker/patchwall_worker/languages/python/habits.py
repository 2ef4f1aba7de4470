"""How the project installs itself and runs its tests, as far as its CI files and guides say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from patchwall_core.tree import Tree

TELLING = re.compile(
    r"\.(github/workflows|circleci)/.*|\.(gitlab-ci|travis)\.yml|(tox|\.?pytest)\.(ini|toml)|noxfile\.py|Makefile"
    r"|[Jj]ustfile|pyproject\.toml|setup\.(cfg|py)|(README|CONTRIBUTING)[.\w]*|.*requirements.*\.txt"
    r"|(scripts/)?(run[-_]?)?tests?\.sh|scripts/test"
)
RUNS_UNITTEST = re.compile(r"-m['\", ]+unittest")
UNITTEST = re.compile(rf"{RUNS_UNITTEST.pattern}|(manage|setup)\.py test|\bnose(2|tests)\b")
FOR_PYTEST = re.compile(rb"(?m)^(async )?def test|\bpytest\b")
FROM_THE_ROOT = re.compile(r"-m['\", ]+pytest|PYTHONPATH")
EDITABLE = re.compile(
    r"(?<![\w-])-e['\", ]*\.|--editable|use_?develop|package ?= ?.?editable|setup\.py develop"
    r"|--doctest-modules|\b(uv|poetry|pdm|hatch) (run|sync|install|test)\b|\[tool\.hatch\.envs"
)


def told_by(tree: Tree) -> str:
    return "\n".join(f"{path}\n{tree.text(path)}" for path in tree if TELLING.fullmatch(path))


def speaks_of_pytest(tree: Tree, paths: Iterable[str]) -> bool:
    return any(
        path.endswith("conftest.py") or (TELLING.fullmatch(path) and "pytest" in path + tree.text(path))
        for path in paths
        if path in tree
    )


@dataclass(frozen=True)
class Habits:
    may_use_unittest: bool
    """It says that it does, or never speaks of pytest."""
    only_unittest: bool
    """It says that it does, never speaks of pytest, and has no test that only pytest would find."""
    imports_from_root: bool
    """Its command puts the current folder on the import path, as `python -m` does."""
    is_editable: bool

    @classmethod
    def read(cls, tree: Tree, test_modules: list[str]) -> "Habits":
        told = told_by(tree)
        names_pytest = speaks_of_pytest(tree, tree)
        are_cases = bool(test_modules) and all(b"TestCase" in tree.read(path) for path in test_modules[:20])
        uses_unittest = bool(UNITTEST.search(told)) or (are_cases and not names_pytest)
        return cls(
            may_use_unittest=uses_unittest or not names_pytest,
            only_unittest=are_cases
            and not names_pytest
            and bool(RUNS_UNITTEST.search(told))
            and not any(FOR_PYTEST.search(tree.read(path)) for path in test_modules),
            imports_from_root=uses_unittest or bool(FROM_THE_ROOT.search(told)),
            is_editable=bool(EDITABLE.search(told))
            or any(f"{t}.lock" in tree for t in ("uv", "poetry", "pdm")),
        )
