"""What comparing and combining cost.

python -m benchmarks.piles
"""

import json
import os
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.support import rivals
from tests.support.cli import patchwall
from tests.support.repos import make_repo, write_files

PAIRS = ((3, 20), (11, 29))


def timed(repo: Path, *arguments: object) -> tuple[float, list[Any]]:
    started = time.monotonic()
    printed = patchwall(*arguments, "--json", cwd=repo).stdout
    return time.monotonic() - started, list(map(json.loads, printed.splitlines()))


def verified(repo: Path, batch: str, patches: Mapping[str, bytes], *flags: str) -> tuple[float, list[Any]]:
    write_files(repo.parent / batch, {f"{name}.diff": patch for name, patch in patches.items()})
    return timed(repo, "verify", repo.parent / batch, "--batch", batch, "--no-model", *flags)


def compare(repo: Path, count: int, *flags: str) -> None:
    """No two rivals have the same syntax tree, and each brings a test of its own."""
    patches = {
        str(n): rivals.rival(
            f"year != {-n - 1} and {rivals.WRONG if n % 3 else rivals.RIGHT}",
            f"assert not is_leap({100 + 400 * n})",
        )
        for n in range(count)
    }
    batch = f"{count}-rivals{''.join(flags)}"
    verifying, _ = verified(repo, batch, patches, "--label", "task=leap", *flags)
    comparing, [record] = timed(repo, "compare", "--batch", batch)
    print(f"{batch}: verify {verifying:.1f} s, compare {comparing:.1f} s in {record['test_runs']} test runs")


def part(number: int) -> bytes:
    """The later of a pair tests that the earlier one's module is absent."""
    absent = "".join(f"    assert not find_spec('part{one}')\n" for one, other in PAIRS if other == number)
    imports = f"from importlib.util import find_spec\n\nfrom part{number} import value\n"
    test = f"{imports}\n\ndef test_it():\n    assert value() == {number}\n{absent}"
    return rivals.diff(
        {f"part{number}.py": f"def value():\n    return {number}\n", f"tests/test_{number}.py": test}
    )


def combine(repo: Path) -> None:
    _, traces = verified(repo, "parts", {f"{n:02}": part(n) for n in range(32)}, "--quick")
    numbers = {trace["id"]: number for number, trace in enumerate(traces)}
    seconds, [record] = timed(repo, "combine", "--batch", "parts")
    found = [([numbers[other] for other in each["with"]], numbers[each["id"]]) for each in record["left_out"]]
    print(f"32 patches with the pairs {PAIRS}: {found} in {record['test_runs']} test runs, {seconds:.1f} s")
    seconds, [clean] = timed(repo, "combine", *record["accepted"])
    print(f"The {len(clean['accepted'])} that were accepted: {clean['test_runs']} test run, {seconds:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PATCHWALL_HOME"] = f"{folder}/home"
        repo = make_repo(Path(folder, "repo"), rivals.FILES)
        verified(repo, "warm-up", {"free": rivals.FREE_SHIPPING}, "--quick")
        compare(repo, 10)
        compare(repo, 10, "--quick")
        compare(repo, 100, "--quick")
        combine(repo)


if __name__ == "__main__":
    main()
