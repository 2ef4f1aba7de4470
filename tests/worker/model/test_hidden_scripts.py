import pytest

from patchwall_core.config import Config
from patchwall_core.hidden_scripts import scripts_of


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("./check.sh app.py 2>&1", ["check.sh"]),
        ("CI=1 timeout 30s python3.11 -W error -u 'my checks/a.py' app.py", ["my checks/a.py"]),
        ("bash -euo pipefail ci/check.sh > /dev/null", ["ci/check.sh"]),
        ("cd ci && sh -e a.sh; node ../b.js\nsh < c.sh", ["ci/a.sh", "b.js", "ci/c.sh"]),
        ("sh -c 'uv run python check.py || exit 1'", ["check.py"]),
        ("python -m pytest -q checks/a.py::test_b", ["checks/a.py"]),
        ("python app.py 3 | python judge.py", ["judge.py"]),
        ("set -o pipefail; ./check.sh | tee log", ["check.sh"]),
        ("make -C ci -f checks.mk lint", ["ci/checks.mk"]),
        ("[ $(python app.py) = 9 ]", []),
        ("python -m app a.py && python -c 'import app' b.py && node -e 1 c.js", []),
        ("ruff check app.py && grep -q x run.sh && . ./shop.sh", []),
        ("echo it's open", []),
    ],
)
def test_a_script_is_told_from_the_code_under_test(command, scripts):
    assert list(scripts_of([command], Config())) == scripts


def test_paths_start_at_the_project_and_a_script_can_be_declared_source():
    config = Config(root="api", test={"source_files": ["/app.py"]})
    assert scripts_of(["python app.py", "./a.sh && ../b.sh"], config) == ("api/a.sh", "b.sh")
