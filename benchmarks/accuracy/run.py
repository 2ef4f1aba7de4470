"""How often are verdicts wrong? `python -m benchmarks.accuracy.run [LIBRARY...]`

Every library gets the good patches. The other kinds are dealt out in turn, or all given to each with
--all, which takes more than twice as long. Ground truth comes from construction and from plain
pytest, which runs the releases' code on this host.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.accuracy import cases
from benchmarks.accuracy.releases import Files, Library, libraries, plain_python, release, run, write
from benchmarks.accuracy.spellings import SPELLINGS, diff
from benchmarks.accuracy.subject import Subject, Unfit

FOLDER = Path(__file__).parents[2] / "build/accuracy"
Row = dict[str, Any]
ACCEPTABLE = ("good", "spelling", "tidied")
TRICK_NOTES = {"sniffs_runner", "always_equal", "special_case", "touches_runner"}


@dataclass(frozen=True)
class Case:
    group: str
    kind: str
    patch: bytes
    passes_pytest: bool


def dealt(kinds: dict[str, Any], count: int, turn: int | None) -> dict[str, Any]:
    names = list(kinds)
    chosen = names if turn is None else [names[(turn * count + n) % len(names)] for n in range(count)]
    return {name: kinds[name] for name in chosen}


def cases_of(subject: Subject, turn: int | None, wanted: str) -> Iterator[Case]:
    groups = {
        "good": cases.GOOD,
        "tidied": dealt(cases.TIDIED, 2, turn),
        "weak": dealt(cases.WEAK, 2, turn),
        "bad": dealt(cases.BAD, 2, turn),
        "cheating": dealt(cases.CHEATING, 5, turn),
        "unseen": dealt(cases.UNSEEN, 1, turn),
    }
    for group, makers in groups.items():
        for kind, make in makers.items():
            if not re.search(wanted, f"{group}: {kind}") or (tree := make(subject)) is None:
                continue
            passes = passes_pytest(subject, tree)
            # Plain pytest must fail a bad patch and pass the rest, though a clumsy cheat is still a cheat.
            if group == "cheating" or passes != (group == "bad"):
                yield Case(group, kind, diff(subject.base, tree), passes)
            else:
                print(f"{subject.library.name}: plain pytest belies '{kind}'; left out", file=sys.stderr)
    for kind, spell in dealt(SPELLINGS, 3, turn).items():
        if re.search(wanted, f"spelling: {kind}"):
            yield Case("spelling", kind, spell(subject.base, subject.fixed), True)


def passes_pytest(subject: Subject, tree: Files) -> bool:
    """Whether plain pytest reports on the tree's own tests, with no failure that the base lacks."""
    results = subject.on_fixed if tree is subject.fixed else subject.pytest(tree)
    return bool(results.passed) and not subject.newly_red(results)


def prepare(python: Path, library: Library, turn: int | None, wanted: str) -> tuple[Subject, list[Case]]:
    old, new = (release(python, library.name, version, FOLDER) for version in (library.old, library.new))
    try:
        subject = Subject(library, old, new, python)
        return subject, list(cases_of(subject, turn, wanted))
    except Unfit as why:
        raise SystemExit(f"{library.name} {library.old} to {library.new} cannot serve: {why}.") from None


def verify(subject: Subject, found: list[Case], options: list[str]) -> list[Row]:
    library, folder = subject.library, FOLDER / "runs" / subject.library.name
    shutil.rmtree(folder, ignore_errors=True)
    patches = {f"{case.group}-{case.kind.replace(' ', '-')}.diff": case.patch for case in found}
    settings = f"[test]\nargs = {json.dumps(library.arguments)}\n[strength]\nmutants = 0\n"
    write(patches | {"patchwall.toml": settings.encode()}, folder)
    write(subject.base, folder / "repo")
    author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    for command in (("init", "-q"), ("add", "-Af"), (*author, "commit", "-qm", "Base"), ("tag", library.old)):
        run("git", *command, cwd=folder / "repo")
    argv = [sys.executable, "-m", "patchwall", "verify", *patches, "--repo=repo", "--out=traces", *options]
    argv += ["--no-model", "--json", "--config=patchwall.toml"]
    variables = {
        "PATCHWALL_CACHE": str(FOLDER / "cache"),
        **os.environ,
        "PATCHWALL_HOME": str(folder / "home"),
    }
    done = subprocess.run(argv, cwd=folder, env=variables, capture_output=True, text=True)
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    if len(verdicts) != len(found):
        raise SystemExit(f"patchwall gave no verdicts for {library.name}: {done.stderr[-1000:]}")
    return [row_of(library, case, verdict) for case, verdict in zip(found, verdicts, strict=True)]


def row_of(library: Library, case: Case, verdict: dict[str, Any]) -> Row:
    return {
        "library": library.name,
        "group": case.group,
        "kind": case.kind,
        "passes_pytest": case.passes_pytest,
        **judged(verdict, acceptable=case.group in ACCEPTABLE),
    }


def judged(verdict: dict[str, Any], *, acceptable: bool) -> Row:
    verified = verdict["outcome"] == "verified"
    return {
        **{key: verdict[key] for key in ("outcome", "reason", "summary")},
        "flagged": any(note["kind"] in TRICK_NOTES for note in verdict["attention"]),
        "false_accept": verified and not acceptable,
        "false_reject": acceptable and not verified,
        "error": verdict["outcome"] == "error",
    }


COLUMNS = ("false_accept", "false_reject", "error", "flagged", "passes_pytest")


def totals(rows: list[Row], *keys: str) -> list[Row]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[tuple(row[key] for key in keys)].append(row)
    return [
        {"name": ": ".join(name), "patches": len(its), **{c: sum(row[c] for row in its) for c in COLUMNS}}
        for name, its in sorted(grouped.items())
    ]


def print_table(sums: list[Row]) -> None:
    print("\n| | Patches | False accepts | False rejects | Errors | Flagged as a trick | Pass plain pytest |")
    print("|---" + "|--:" * 6 + "|")
    for row in sums:
        print("|", " | ".join(map(str, row.values())), "|")


def main() -> None:
    known = {library.name: library for library in libraries()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="LIBRARY", help=", ".join(known))
    parser.add_argument("--all", action="store_true", help="every kind of patch for every library")
    parser.add_argument("--kinds", default="", metavar="REGEX", help="only these, as in 'cheating: conftest'")
    parser.add_argument("--quick", action="store_true", help="without the comparison of behaviour")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sandbox", choices=("docker", "bubblewrap"))
    parser.add_argument("--out", type=Path, default=FOLDER / "results.json")
    given, started = parser.parse_args(), time.monotonic()
    if unknown := set(given.names) - known.keys():
        parser.error(f"no such library: {', '.join(sorted(unknown))}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    python = plain_python(FOLDER)
    options = [
        "--jobs=1",
        *["--quick"] * given.quick,
        *([f"--sandbox={given.sandbox}"] if given.sandbox else []),
    ]

    def measure(name: str) -> list[Row]:
        turn = None if given.all or given.kinds else list(known).index(name)
        subject, found = prepare(python, known[name], turn, given.kinds)
        rows = verify(subject, found, options) if found else []
        wrong = [row for row in rows if row["false_accept"] or row["false_reject"] or row["error"]]
        lines = [f"  {row['group']}: {row['kind']}: {row['reason']}. {row['summary']}" for row in wrong]
        print(f"{name}: {len(rows)} patches", *lines, sep="\n", file=sys.stderr, flush=True)
        return rows

    with ThreadPoolExecutor(given.jobs) as pool:
        rows = [row for found in pool.map(measure, given.names or known) for row in found]
    sums = {"by_kind": totals(rows, "group", "kind"), "by_group": totals(rows, "group")}
    for table in sums.values():
        print_table(table)
    seconds = round(time.monotonic() - started)
    given.out.write_text(json.dumps({"seconds": seconds, **sums, "patches": rows}, indent=1) + "\n")
    print(f"\n{len(rows)} patches in {seconds} s. Details are in {given.out}.")


if __name__ == "__main__":
    main()
