"""These suites take up to an hour, so a task runs the test files that are named for the changed modules."""

import re
import subprocess
from collections import Counter
from pathlib import Path, PurePosixPath

MOST_FILES = 3


def test_files(clone: Path, commit: str, patches: list[str]) -> list[str]:
    """From the rivals' paths alone: neither a label nor a reference test has a say. Empty for all."""
    argv = ["git", "-C", str(clone), "ls-tree", "-r", "--name-only", commit]
    paths = subprocess.run(argv, capture_output=True, text=True, check=True).stdout.splitlines()
    tests = [path for path in paths if re.search(r"(^|/)test_\w+\.py$", path) and "/roots/" not in path]
    edited = Counter(path for patch in patches for path in re.findall(r"^--- a/(\S+\.py)", patch, re.M))
    found = [path for path in edited if path in tests]
    sources = [path for path, _ in edited.most_common() if path not in tests and "/" in path]
    modules = list(map(PurePosixPath, sources))
    for module in modules:
        if found and edited[str(module)] == 1 and module != modules[0]:
            break
        name = module.parent.name if module.stem == "__init__" else module.stem.strip("_")
        beside = [path for path in tests if path.startswith(f"{module.parent}/")]
        named = [path for path in beside or tests if name in PurePosixPath(path).stem]
        named = named or [path for path in tests if module.parent.name in PurePosixPath(path).stem]
        shared = {path: sum(part in path for part in module.parent.parts) for path in named}
        found += sorted(named, key=lambda path: (-shared[path], len(path)))[:1]
    return list(dict.fromkeys(found))[:MOST_FILES]
