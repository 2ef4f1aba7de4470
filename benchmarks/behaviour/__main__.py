"""Measures the comparison of behaviour: breaks that no test shows, and rewrites that change nothing.

python -m benchmarks.behaviour [SET ...]

A set is a pattern such as `Python-3`. The rewrites of Python's own library always run.
"""

import difflib
import importlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.behaviour.functions import Subject
from benchmarks.behaviour.rewrites import rewritten_modules
from patchwall_core.trace import Trace

Files = dict[str, str]
SETS: tuple[str, ...] = ("", "more_", "third_", "fourth_", "fifth_", "sixth_", "seventh_", "eighth_")
SETS += ("ninth_", "tenth_", "eleventh_")
SETTINGS = {"patchwall.toml": "[strength]\nmutants = 0\n"}
PYTHON_HEAD = "import os\nimport re\nfrom dataclasses import dataclass\nfrom datetime import date\n\n\n"
NODE_TEST = 'import assert from "node:assert";\nimport test from "node:test";\n'


def python_project(subjects: Mapping[str, Subject]) -> tuple[Files, Files]:
    """The base, and a fix with its proof."""
    files = {f"shop_{name.lower()}.py": f"{PYTHON_HEAD}{each.source}\n" for name, each in subjects.items()}
    for name, each in subjects.items():
        check = f"def test_it():\n    assert {each.test or 'os'}\n"
        files[f"tests/test_{name.lower()}.py"] = f"from shop_{name.lower()} import *\n\n\n{check}"
    proof = "from half import half\n\n\ndef test_odd():\n    assert half(3) == 1.5\n"
    half = "def half(n):\n    return n // 2\n"
    return files | {"half.py": half}, {"half.py": half.replace("//", "/"), "tests/test_half.py": proof}


def typescript_project(subjects: Mapping[str, Subject]) -> tuple[Files, Files]:
    files = {f"src/shop_{name.lower()}.ts": f"{each.source}\n" for name, each in subjects.items()}
    tested = {name: each.test for name, each in subjects.items() if each.test}
    imports = "".join(f'import {{ {name} }} from "../src/shop_{name.lower()}.ts";\n' for name in tested)
    checks = "".join(f'test("{name}", () => assert.ok({check}));\n' for name, check in tested.items())
    half = "export function half(n: number) {\n  return Math.floor(n / 2);\n}\n"
    proof = (
        f'{NODE_TEST}import {{ half }} from "../src/half.ts";\ntest("odd", () => assert.equal(half(3), 2));\n'
    )
    files |= {"src/half.ts": half, "test/shop.test.ts": NODE_TEST + imports + checks}
    files["package.json"] = json.dumps({"type": "module", "scripts": {"test": "node --test"}})
    return files, {"src/half.ts": half.replace("floor", "ceil"), "test/half.test.ts": proof}


def verify(base: Files, patches: Mapping[str, Files], *flags: str) -> list[Trace]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, text in (SETTINGS | base).items():
            (folder / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "repo" / path).write_text(text)
        author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        for command in (("init", "-q"), ("add", "-A"), (*author, "commit", "-qm", "Base")):
            subprocess.run(["git", *command], cwd=folder / "repo", check=True)
        for label, files in patches.items():
            (folder / label).write_text(
                "".join(_diff(path, base.get(path), text) for path, text in files.items())
            )
        argv = [
            sys.executable,
            "-m",
            "patchwall",
            "verify",
            *patches,
            "--repo=repo",
            "--no-model",
            "--json",
            *flags,
        ]
        done = subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE, check=False)
    return list(map(Trace.model_validate_json, done.stdout.splitlines()))


def _diff(path: str, old: str | None, new: str) -> str:
    lines = (text.splitlines(keepends=True) for text in (old or "", new))
    return "".join(difflib.unified_diff(*lines, "/dev/null" if old is None else f"a/{path}", f"b/{path}"))


def _edited(base: Files, name: str, edit: tuple[str, str]) -> Files:
    [path] = (path for path in base if f"shop_{name.lower()}." in path)
    if edit[0] not in base[path]:
        raise ValueError(f"{path} has no {edit[0]!r}")
    return {path: base[path].replace(*edit)}


def seconds_added(trace: Trace) -> float:
    """The strength stage keeps the comparison's time out of its own."""
    stage = trace.stage("strength")
    return stage.seconds - trace.strength.seconds if stage and trace.strength else 0


def a_million_calls() -> None:
    base, fix = python_project({})
    loop = "for n in range(0, 2_000_000, 2):\n        assert half(n) * 2 == n"
    base["tests/test_many.py"] = f"from half import half\n\n\ndef test_many():\n    {loop}\n"
    base["patchwall.toml"] = SETTINGS["patchwall.toml"] + "[sandbox]\nmemory_mb = 256\n"
    [trace] = verify(base, {"fix": fix})
    completed = bool(
        trace.behaviour and trace.behaviour.completed and trace.strength and trace.strength.covered
    )
    print(f"A million calls in 256 MB: completed is {completed}, and it added {seconds_added(trace):.1f} s.")


def main() -> None:
    wanted = re.compile("|".join(sys.argv[1:]))
    languages: dict[str, tuple[Mapping[str, Subject], Files, Files]] = {}
    for number, prefix in enumerate(SETS, 1):
        own = importlib.import_module(f"benchmarks.behaviour.{prefix}functions")
        languages[f"Python-{number}"] = own.PYTHON, *python_project(own.PYTHON)
        languages[f"TypeScript-{number}"] = own.TYPESCRIPT, *typescript_project(own.TYPESCRIPT)
    rewrites, refactorings = 0, list[Trace]()
    for language, (subjects, base, fix) in (each for each in languages.items() if wanted.search(each[0])):
        breaks = {name: fix | _edited(base, name, each.broken) for name, each in subjects.items()}
        alone, *traces = verify(base, {"fix": fix} | breaks)
        reasons = {trace.name: trace.verdict.reason for trace in traces if trace.verdict}
        print(
            f"{language}: the fix alone is {alone.verdict and alone.verdict.reason}. With a break: {reasons}"
        )
        print(f"The comparison added {statistics.median(map(seconds_added, traces)):.1f} s at the median.")
        edits = (_edited(base, name, each.rewritten) for name, each in subjects.items())
        refactorings += verify(
            base, {language: {p: text for e in edits for p, text in e.items()}}, "--refactoring"
        )
        rewrites += len(subjects)
    modules = list(rewritten_modules())
    base = {name: old for name, old, _, _ in modules} | {"test_nothing.py": "def test_it():\n    assert 1\n"}
    refactorings += verify(base, {name[:-3]: {name: new} for name, _, new, _ in modules}, "--refactoring")
    rewrites += sum(count for *_, count in modules)
    found = [trace.behaviour for trace in refactorings if trace.behaviour]
    counts = {
        key: sum(len(getattr(each, key)) for each in found) for key in ("same", "unreached", "unchecked")
    }
    differences = [difference for each in found for difference in each.differences]
    print(f"{rewrites} rewrites gave {len(differences)} differences. With their callers: {counts}")
    print(*(f"{each.input}: {each.base}, {each.patched}" for each in differences), sep="\n")
    a_million_calls()


if __name__ == "__main__":
    main()
