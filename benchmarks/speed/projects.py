"""The repositories, and patches for them that differ so that no earlier trace can answer."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.releases import Files, plain_python, release, run, write
from benchmarks.survey.releases import download
from patchwall_core.diff import unified
from patchwall_core.tree import Tree

FIXES = {"xmltodict": ("0.14.2", "0.15.0"), "parse": ("1.20.1", "1.20.2"), "pathspec": ("0.12.0", "0.12.1")}
"""Two releases, whose whole difference is the patch."""
_COMMENTS = {".py": "#", ".c": "//", ".cpp": "//"}
_serials = itertools.count()


@dataclass(frozen=True)
class Change:
    files: Files
    verdict: tuple[str, str]
    kind: str = "usual"


@dataclass(frozen=True)
class Patch:
    path: Path
    verdict: tuple[str, str]


VERIFIED, REGRESSION = ("verified", "fail_to_pass"), ("rejected", "regression")
UNTESTED = ("unproven", "no_evidence")


@dataclass
class Repository:
    path: Path
    changes: Sequence[Change] = ()

    @classmethod
    def commit(cls, path: Path, files: Files) -> "Repository":
        write(files, path)
        identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
        run("git", "init", "-q", cwd=path)
        run("git", "add", "-Af", cwd=path)
        run("git", *identity, "-c", "gc.auto=0", "commit", "-qm", "Base", "--no-gpg-sign", cwd=path)
        return cls(path)

    def edited(self, path: str, old: str, new: str) -> Files:
        text = (self.path / path).read_text()
        if old not in text:
            raise RuntimeError(f"{path} of this release does not hold {old!r}")
        return {path: text.replace(old, new, 1).encode()}

    def extended(self, path: str, text: str) -> Files:
        return {path: (self.path / path).read_bytes() + text.encode()}

    def patches(self, count: int, kind: str = "usual") -> list[Patch]:
        """The changes of that kind in turn, with a comment in each file."""
        wanted = [change for change in self.changes if change.kind == kind]
        return [self._variant(change) for change in itertools.islice(itertools.cycle(wanted), count)]

    def _variant(self, change: Change) -> Patch:
        serial, new = next(_serials), dict(change.files)
        for file in new:
            if marker := _COMMENTS.get(Path(file).suffix):
                new[file] += f"\n{marker} variant {serial}\n".encode()
        old = {file: (self.path / file).read_bytes() for file in new if (self.path / file).exists()}
        path = self.path.parent / f"{serial:05}.diff"
        path.write_bytes(unified(Tree.of(old), Tree.of(new)))
        return Patch(path, change.verdict)


def real_fix(name: str, path: Path, downloads: Path) -> Repository:
    old, new = (release(plain_python(downloads), name, version, downloads) for version in FIXES[name])
    changed = [file for file in new if new[file] != old.get(file) and file != "PKG-INFO"]
    repository = Repository.commit(path, old)
    repository.changes = [Change({file: new[file] for file in changed}, VERIFIED)]
    return repository


def long_suite(path: Path, downloads: Path) -> Repository:
    """The regressions' tests lie at the start, in the middle and near the end of the suite."""
    files = release(plain_python(downloads), "more-itertools", "10.7.0", downloads)
    repository = Repository.commit(path, files)
    more, recipes = "more_itertools/more.py", "more_itertools/recipes.py"
    taking = "    return list(islice(iterable, n))\n"
    refusal = "    if n is not None and n < 0:\n        raise ValueError('n must not be negative')\n"
    test = (
        "\n\nclass NegativeTakeTests(TestCase):\n    def test_message(self):\n"
        "        with self.assertRaisesRegex(ValueError, 'must not be negative'):\n"
        "            mi.take(-1, [])\n"
    )
    imports = "from unittest import TestCase\n\nimport more_itertools as mi\n"
    fix = repository.edited(recipes, taking, refusal + taking)
    breaks = [
        (more, "if len(chunk) != n:", "if len(chunk) > n:"),
        (more, "return dropwhile(pred, iterable)", "return takewhile(pred, iterable)"),
        (recipes, "return sum(map(pred, iterable))", "return sum(map(pred, iterable)) + 1"),
    ]
    repository.changes = [
        Change(fix | {"tests/test_take.py": (imports + test).encode()}, VERIFIED),
        Change(fix | repository.extended("tests/test_more.py", test), VERIFIED, "old file"),
        *(Change(repository.edited(*edit), REGRESSION, "regression") for edit in breaks),
    ]
    return repository


def _debian_source(package: str, downloads: Path) -> Files:
    if not (source := downloads / package).exists():
        download("debian", package, source)
    return {str(file.relative_to(source)): file.read_bytes() for file in source.rglob("*") if file.is_file()}


def cmake_project(path: Path, downloads: Path) -> Repository:
    """yaml-cpp, with Debian's GoogleTest in place of the copy that Debian takes out."""
    files = _debian_source("yaml-cpp", downloads)
    folder = re.search(r"googletest-[\d.]+|gtest-[\d.]+", files["test/CMakeLists.txt"].decode())
    if folder:
        files |= {
            f"test/{folder[0]}/{p}": data for p, data in _debian_source("googletest", downloads).items()
        }
    repository = Repository.commit(path, files)
    # Each alters the object file, so that the link cannot be skipped.
    harmless = "\nnamespace YAML {\nint Revision() { return 1; }\n}\n"
    sources = ("src/binary.cpp", "src/emitter.cpp", "src/node_data.cpp", "src/scanner.cpp")
    repository.changes = [
        *(Change(repository.extended(file, harmless), UNTESTED) for file in sources),
        Change(repository.edited("src/binary.cpp", "PAD = '='", "PAD = '-'"), REGRESSION, "regression"),
    ]
    return repository


def idle_project(path: Path) -> Repository:
    settings = b'toolchain = "command"\n\n[test]\ncommand = "true"\n'
    repository = Repository.commit(path, {"patchwall.toml": settings, "main.c": b"int answer = 41;\n"})
    repository.changes = [Change(repository.edited("main.c", "41", "42"), UNTESTED)]
    return repository


def large_project(path: Path, files: int = 50_000, tests: int = 10_000) -> Repository:
    """Generated: modules of 50 functions with a test for each, and data files for the rest."""
    tree = {"pyproject.toml": b'[project]\nname = "large"\nversion = "1"\n', "large/__init__.py": b""}
    for module in range(tests // 50):
        functions = (f"def add_{n}(x):\n    return x + {n}\n" for n in range(50))
        checks = (f"def test_add_{n}():\n    assert part.add_{n}(1) == {n + 1}\n" for n in range(50))
        tree[f"large/part_{module}.py"] = "\n\n".join(functions).encode()
        importing = f"from large import part_{module} as part\n"
        tree[f"tests/test_part_{module}.py"] = "\n\n".join([importing, *checks]).encode()
    for number in range(files - len(tree)):
        tree[f"assets/{number // 250}/{number}.txt"] = b"record %d\n" % number * 40
    repository = Repository.commit(path, tree)
    fix = repository.edited("large/part_0.py", "return x + 0\n", "return x or 0\n")
    test = "\n\ndef test_none_is_zero():\n    assert part.add_0(None) == 0\n"
    repository.changes = [Change(fix | repository.extended("tests/test_part_0.py", test), VERIFIED)]
    return repository
