"""The patches that go through the cluster."""

from pathlib import Path

from patchwall.client import Submission
from patchwall_core.diff import unified
from patchwall_core.tree import Tree
from tests.support import shop
from tests.support.repos import make_repo

VERDICTS = {
    "generated": "verified",
    "pytest": "verified",
    "service": "verified",
    "verified": "verified",
    "rejected": "rejected",
    "unproven": "unproven",
    "trivial": "unproven",
}
"""By kind. Only a model's test verifies `generated`, `service` needs Redis, and `trivial` runs no test."""
REAL = ("generated", "verified", "rejected", "pytest", "unproven", "generated", "verified", "service")
DRAFT = "```python\nfrom fees import shipping\n\n\ndef test_large():\n    assert shipping(60) == 0\n```"

_TEST = "from fees import shipping\n\n\ndef test_{}():\n    assert shipping({}) == {}\n"
_PROJECTS = {
    "shop": shop.FILES,
    "idle": shop.FILES | {"patchwall.toml": '[test]\ncommand = "true"\n'},
    "cached": shop.FILES
    | {
        "patchwall.toml": shop.FILES["patchwall.toml"] + '[services]\ncache = "redis"\n',
        "tests/cache.case": '[ "$(redis-cli -h cache incr runs)" = 1 ]\n',
    },
    "fees": {
        "pyproject.toml": "[tool.pytest.ini_options]\n",
        "fees.py": "def shipping(total):\n    return 5\n",
        "tests/test_fees.py": _TEST.format("small", 1, 5),
    },
}
_REPOS = {"generated": "fees", "pytest": "fees", "service": "cached", "trivial": "idle"}


def make_repos(folder: Path) -> None:
    for name, files in _PROJECTS.items():
        make_repo(folder / name, files)


def kinds_of(count: int, real: int, kinds: tuple[str, ...]) -> list[str]:
    """The real ones are spread evenly among the trivial."""
    places = {n * count // real: kinds[n % len(kinds)] for n in range(real)}
    return [places.get(place, "trivial") for place in range(count)]


def submission(folder: Path, kind: str, name: str, batch: str) -> Submission:
    repo = _REPOS.get(kind, "shop")
    if repo == "fees":
        base = Tree.of(_PROJECTS[repo])
        fix = {"fees.py": f"def shipping(total):\n    return 0 if total > 50 else 5  # {name}\n"}
        proof = {"tests/test_large.py": _TEST.format("large", 60, 0)} if kind == "pytest" else {}
        patch = unified(base, base.with_files(fix | proof))
    else:
        patch = shop.patch(VERDICTS[kind], name)
    switches = {"strength": False, "review": False, "model": kind == "generated"}
    return Submission(
        patch=patch,
        repo=str(folder / repo),
        name=name,
        claim=f"Orders over 50 ship free ({name}).",
        labels={"kind": kind},
        batch=batch,
        overrides={section: {"enabled": is_on} for section, is_on in switches.items()},
    )
