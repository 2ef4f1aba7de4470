"""Commands, their files and their output, in the forms in which people write them."""

import pytest

from patchwall_core.judging.stated import StepResult
from patchwall_worker.observing.examples.commands import as_result
from patchwall_worker.observing.examples.reading import read_claim
from tests.core.judging.test_examples import example, judged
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
        ("```\n$ shop-cli a\nb\n$ echo $?\n0\n```\nIt should be `1`.", ["shop-cli a | shown b"]),
        (
            "```\n$ shop-cli a\n$ shop-cli a\n$ shop-cli b#c  # d\n1\n```",
            ["shop-cli a", "shop-cli a", "shop-cli 'b#c' | shown 1"],
        ),
        ("Actual:\n```\n$ shop-cli a\ndone\n$ cat a.txt\nb\n```", ["shop-cli a | shown done"]),
        (
            "Save as `a.py`:\n```python\nf(1)  # 2\n```\n```\n$ shop-cli --version\n1.2\n```",
            ["f(1) | shown 2"],
        ),
        ("`f(1)` gives `2` under `shop-cli run`, and should give `3`.", ["f(1) | shown 2 | hint 3"]),
        ("```\n$ ipython\nIn [1]: f(1)\nOut[1]: 2\n$ shop-cli a\n```", ["f(1) | shown 2"]),
        ("```\n$ export A=1\n$ shop-cli a\nb\n```\nExpected:\n```\nc\n```", []),
        (
            "```\nprint(f())\n```\nExpected:\n```\nshop-cli is open\n```",
            ["print(f()) | wanted shop-cli is open"],
        ),
        (f"```python\n# a.py\nf(1)\n```\n```\n{TRACEBACK}\n```", ["f(1)", "! BadPrice"]),
        (
            "For `a.tar`:\n```python\nf('a.tar')  # 1\n```\n```python\ng('a.tar')  # 2\n```",
            ["f('a.tar') | shown 1", "g('a.tar') | shown 2"],
        ),
        ("```\n$ shop-cli < tests/a.txt\nb\n```", []),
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
        ("Save this as `a.csv`:\n```\n1,2\n```\nThen `shop-cli a.csv` should print `3`.", {"a.csv": "1,2\n"}),
        ("```\n$ echo 1 > input\n$ shop-cli input\nx\n```", {"input": "1\n"}),
        ("Using json.dumps:\n```python\nimport json\n```\n```python\nimport json\nf(1)  # 2\n```", {}),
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


def session(command, shown, wanted):
    return f"```\n$ shop-cli {command}\n{shown}\n```\nExpected:\n```\n{wanted}\n```"


CRASH = f"{TRACEBACK}\n".replace("a.py", "/work/a.py")
COMPLAINS = "### Actual\n```\n$ shop-cli a\nerror: bad\n```"


@pytest.mark.parametrize(
    ("claim", "before", "after", "expected"),
    [
        (session("a", "a\nb", "a\nb\nc"), "a\nb", "a\nb\nc", "passed"),
        (session("a", "a\nb", "a\nb\nc"), "a\nb", "c", "skipped"),
        (session("a", "a\nb", "a\nb\nc"), "a\nb", "a\nb", "failed"),
        (session("a", CRASH, "a\nb"), (CRASH, 1), "a\nsecret\nb", "skipped"),
        (session("a", "1", "2"), "1", ("2", 1), "skipped"),
        (session("a", CRASH, "next: 1.3.0"), (CRASH, 1), "next: 9.9.9", "skipped"),
        (session("a", CRASH, "a:\n  b: 1"), (CRASH, 1), "a:\nb: 1", "skipped"),
        (session("a", CRASH, "Error: no number"), (CRASH, 1), ("Error: no number", 1), "passed"),
        (f"```\n$ shop-cli a\n{CRASH}```", (CRASH, 1), (CRASH, 0), "failed"),
        (session("a", CRASH, "done in 30 s"), (CRASH, 1), "done in 999 s", "skipped"),
        (session("a", "total: 2", "total: 3"), "a\nb\ntotal: 2", "total: 3", "skipped"),
        (session("a", "total: 2", "total: 3"), "a\nb\ntotal: 2", "a\nb\ntotal: 3", "passed"),
        ("`shop-cli a` should include `total`.", "a", ("error: total", 2), "skipped"),
        (COMPLAINS.replace("error: bad", "1 problem"), ("1 problem", 1), "2 problems", "skipped"),
        (COMPLAINS, ("error: bad", 1), "fine", "passed"),
        (COMPLAINS, ("error: bad", 1), "warning: bad", "skipped"),
        ("`shop-cli a` should print `0`.", ("usage: shop", 2), ("usage: shop", 2), "skipped"),
        ("`shop-cli a` should print `3`.", "Total: 2", "Total: 3", "skipped"),
        ("`shop-cli a` should fail.", "0", ("error: a", 2), "passed"),
    ],
)
def test_what_an_output_comes_to(claim, before, after, expected):
    script = read_claim(claim, PYTHON)
    [entry] = script.finished()
    base, patched = (
        as_result(StepResult(text=text, exit_status=status))
        for text, status in (each if isinstance(each, tuple) else (each, 0) for each in (before, after))
    )
    [record] = judged(example(base, patched, *entry.stated, *script.errors, is_command=True)).records
    assert record.patched == expected, record.message
