from contextlib import closing
from datetime import UTC, datetime

import pytest

from patchwall.intake import admit
from patchwall.repositories import Repositories
from patchwall_core.submission import Submission
from tests.support.repos import make_repo

PROJECT = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "def test_nothing():\n    pass\n",
}


@pytest.fixture
def project():
    return dict(PROJECT)


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "my repo", PROJECT)


@pytest.fixture
def repositories(home):
    with closing(Repositories(home)) as opened:
        yield opened


@pytest.fixture
def take_in(repositories):
    def admitted(submission=None, *, trusted=True, operator_config=None, ceilings=None, **keys):
        submission = submission or Submission(**{"patch": b"", **keys, "repo": str(keys["repo"])})
        base = repositories.resolve(submission.repo, submission.base)
        return admit(
            submission,
            base,
            repositories.objects(base.repo),
            id="p1",
            now=datetime.now(UTC),
            trusted=trusted,
            operator_config=operator_config,
            ceilings=ceilings,
        )

    return admitted


@pytest.fixture
def files_of(repositories):
    def read(repo, tree_id):
        tree = repositories.objects(repo).tree(tree_id)
        return {path: tree.read(path).decode() for path in tree}

    return read
