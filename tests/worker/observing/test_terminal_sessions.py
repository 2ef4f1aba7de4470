"""Commands, their files and their output, in the forms in which people write them."""

import pytest

from patchwall_core.judging.stated import StepResult
from patchwall_worker.observing.examples.commands import as_result
from patchwall_worker.observing.examples.reading import read_claim
from tests.worker.languages.rig import project_of
from tests.worker.observing.test_claims import LIBRARY, PACKAGE, TRACEBACK, read

SCRIPTS = '[project]\nname = "shop"\n[project.scripts]\nshop-cli = "shop.price:main"\n'
PYTHON = project_of(LIBRARY | {"pyproject.toml": SCRIPTS}, "python").toolchain.examples()
BIN = '{"name": "@acme/tiny-shop", "bin": {"shop": "dist/price.js"}}'
NODE = project_of(PACKAGE | {"package.json": BIN}, "node").toolchain.examples()


@pytest.mark.parametrize(
    ("claim", "steps"),
    [
        ("```\n$ shop-cli -n 2\n3\n```\nIt should print `4`.", ["shop-cli -n 2 | shown 3 | wanted 4"]),
        ("`shop-cli --all` should print `none`.", ["shop-cli --all | wanted none"]),
        ("`shop-cli` should print `none`.", []),
        ("Run\n\n$ shop-cli a\nb\n\nIt should print `c`.", ["shop-cli a | shown b | wanted c"]),
        ("```\n(venv) me@box:~/a$ uv run shop-cli 'a b' 2>&1\nx\n```", ["shop-cli 'a b' | shown x"]),
        (
            "```bash\npip install shop\nshop-cli \\\n  --a\n```\nExpected:\n```\nx = 1\n```",
            ["shop-cli --a | wanted x = 1"],
        ),
        (
            f"```\n$ python3 -m shop.price\n{TRACEBACK}\n```",
            ["python3 -m shop.price | wrong BadPrice no price", "! BadPrice"],
        ),
        (
            "```\n$ shop-cli a\n1\n```\nand in version 2\n```\n$ shop-cli a\n2\n```",
            ["shop-cli a | either 1 | either 2"],
        ),
        (
            "```\n$ shop-cli ls\n0\n$ shop-cli add\n$ shop-cli ls\n1\n```",
            ["shop-cli ls | shown 0", "shop-cli add", "shop-cli ls | shown 1"],
        ),
        ("```\n$ python -c 'import shop; print(f(1))'\n2\n```", ["import shop", "print(f(1)) | shown 2"]),
        ("```\n$ python\n>>> f(1)\n2\n```", ["f(1) | shown 2"]),
        ("```\n$ cat a.py\nprint(f(1))\n$ python a.py\n2\n```", ["print(f(1)) | shown 2"]),
        ("```\n$ shop-cli a | grep b\nb\n```", []),
        ("```\n$ shop-cli $(cat a)\nb\n```", []),
        ("```\n$ python -m pip list\nshop 1\n$ rm -r a\nb\n```", []),
    ],
)
def test_commands_in_python(claim, steps):
    assert read(claim, PYTHON) == steps


@pytest.mark.parametrize("command", ["npx shop a", "shop a", "node dist/price.js a", "pnpm exec shop a"])
def test_a_command_leads_to_the_source_of_a_package(command):
    [entry] = read_claim(f"```\n$ {command}\nb\n```", NODE).finished()
    assert (entry.step.argv[0].endswith("/src/price.ts"), entry.step.argv[1:]) == (True, ("a",))


RUN = "```\n$ shop-cli a.py\nx\n```"


@pytest.mark.parametrize(
    ("claim", "files"),
    [
        (
            f"```python\n# file: a.py\nb = 1\n# b/c.py\nd = 2\n```\n{RUN}",
            {"a.py": "b = 1\n", "b/c.py": "d = 2\n"},
        ),
        (
            f"```python\nb = 1\n```\nWith this `setup.cfg`:\n```ini\n[a]\n```\n{RUN}",
            {"a.py": "b = 1\n", "setup.cfg": "[a]\n"},
        ),
        (f"{RUN}\nwhere the file is\n```python\nb = 1\n```", {"a.py": "b = 1\n"}),
        ("```\n$ echo -e 'a\\nb' > a.py && echo c >> a.py\n$ shop-cli a.py\nx\n```", {"a.py": "a\nb\nc\n"}),
        (
            "```\n$ cat > a.py <<'EOF'\n$ b\nEOF\n$ touch c.py\n$ shop-cli a.py\nx\n```",
            {"a.py": "$ b\n", "c.py": ""},
        ),
        ("```\n$ echo a > ../a.py\n$ echo a > /etc/a.py\n$ shop-cli b\nx\n```", {}),
        ("`shop-cli b.txt` gives:\n```\nx\n```", {}),
        (
            "```python\n# helper.py\nA = 1\n```\n```python\nimport helper\nf(helper.A)  # 2\n```",
            {"helper.py": "A = 1\n"},
        ),
        ("In `price.py`:\n```python\nf(1)  # 2\n```", {}),
    ],
)
def test_files(claim, files):
    assert read_claim(claim, PYTHON).files == files


def test_nothing_is_read_after_a_file_changes():
    claim = "```\n$ echo 1 > a.txt\n$ shop-cli a.txt\n1\n$ echo 2 > a.txt\n$ shop-cli -v a.txt\n2\n```"
    assert read(claim, PYTHON) == ["shop-cli a.txt | shown 1"]


def test_only_the_lines_that_differ_between_two_outputs_have_to_match():
    old, new = (f"plugins: fancy\n=== /home/me/a.py {word} in 0.2s ===" for word in ("passed", "failed"))
    claim = f"Expected:\n```\n$ shop-cli a\n{old}\n```\nActual:\n```\n$ shop-cli a\n{new}\n```"
    [entry] = read_claim(claim, PYTHON).finished()
    ours = as_result(StepResult(text="shop 2.0.1\n\x1b[32m=== /tmp/example/a.py passed in 1.31s ===\n"))
    assert [(each.mood, ours.gives(each)) for each in entry.stated] == [("wanted", True), ("wrong", False)]
