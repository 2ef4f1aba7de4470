"""Commits between releases, and projects that pin a pytest older than the runner needs."""

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.python import plan
from patchwall_worker.languages.python.package import read_package
from tests.worker.languages.rig import project_of


@pytest.mark.parametrize(
    ("described", "version"),
    [
        ("v1.2.3", "1.2.3"),
        ("5.4.3-512-ge6e300e72", "5.4.4.dev0"),
        ("shop2-v0.9-3-gabc123def", "0.10.dev0"),
        ("6.0.0rc1-7-gabc123def", "6.0.0rc1"),
        ("nightly-2-gabc123def", "0.0.0"),
    ],
)
def test_a_commit_after_a_tag_has_the_next_version(described, version):
    tree = Tree.of({"pyproject.toml": '[build-system]\nrequires = ["setuptools-scm"]\n'})
    assert plan.version_of(tree, read_package(tree), described) == version


def installed(requirements):
    project = project_of({"requirements.txt": requirements, "tests/test_a.py": ""}, "python")
    listed = plan.packages(project.toolchain.base, project.toolchain.layout, project.config)
    return set(listed["required"] + listed["wanted"])


@pytest.mark.parametrize("pin", ["==2.8.7", " ~= 6.2", ">=4,<7", "<6"])
def test_a_pytest_that_is_too_old_gives_way_together_with_what_it_loads(pin):
    found = installed(f"pytest{pin}\npy==1.4.31\npytest-cov==2.2.1\nflask==0.10.1\n")
    assert found == {"pytest>=7,<8", "py", "pytest-cov", "flask==0.10.1"}


@pytest.mark.parametrize("pin", ["==7.4.0", ">=6", "<10", "<7.2"])
def test_any_other_pin_holds(pin):
    assert {f"pytest{pin}", "pytest-cov==2.2.1"} <= installed(f"pytest{pin}\npytest-cov==2.2.1\n")
