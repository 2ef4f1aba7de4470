"""Tries Patchwall, with no configuration, on real projects: does the baseline pass, and is a break rejected?

python -m benchmarks.survey.run [NAME...]

The runs on the host need CMake, GoogleTest's source, Go, Cargo and npm. Each leaves NAME.outside.log.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.survey.outside import count_passing
from benchmarks.survey.releases import download, run
from patchwall_worker.syntax import is_docstring, language_of, parse, walk

PROJECTS = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
BREAKS = {
    "python": b"raise RuntimeError('broken')",
    # A declaration, since C89 allows no statement before the function's own.
    "cpp": b"int broken __attribute__((unused)) = (__builtin_trap(), 0);",
    "go": b'panic("broken");',
    "rust": b'if true { panic!("broken"); }',
}
THROW = b"throw new Error('broken');"
ENOUGH = 0.9
Row = dict[str, Any]


def repository(name: str, folder: Path) -> Path:
    repo = folder / name
    if not (repo / ".git/HEAD").exists():
        shutil.rmtree(repo, ignore_errors=True)
        release = download(PROJECTS[name]["source"], PROJECTS[name].get("package", name), repo)
        git = ["git", "-c", "user.name=survey", "-c", "user.email=survey@example.invalid"]
        for command in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", release, "--no-gpg-sign"]):
            run(*git, *command, cwd=repo)
        if version := re.search(r"\d+\.[\d.]*\d", release):
            run(*git, "tag", f"v{version[0]}", cwd=repo)
    return repo


def broken(path: str, source: bytes, function: str) -> bytes:
    """The source, with every function of that name failing as it starts."""
    tree, language = parse(path, source), language_of(path) or ""
    header = re.compile(rb"\b%s\s*[(<]" % function.encode())
    bodies = [
        body
        for node in (walk(tree.root_node) if tree else ())
        if "function" in node.type and (body := node.child_by_field_name("body"))
        if header.search(source[node.start_byte : body.start_byte])
    ]
    if not bodies:
        raise RuntimeError(f"{path} has no function {function}; name another in projects.toml.")
    for body in reversed(bodies):
        at, statement = body.start_byte, BREAKS.get(language, THROW)
        if language == "python":
            # After the docstring, which may hold doctests.
            first = next(each for each in body.named_children if not is_docstring(each))
            at, indent = first.start_byte, b" " * first.start_point.column
            source = source[:at] + statement + b"\n" + indent + source[at:]
        else:
            source = source[: at + 1] + statement + source[at + 1 :]
    return source


def breaking_patch(repo: Path, path: str, function: str) -> Path:
    original, patch = (repo / path).read_bytes(), repo.with_name(f"{repo.name}.diff")
    (repo / path).write_bytes(broken(path, original, function))
    try:
        run("git", "diff", f"--output={patch}", cwd=repo)
    finally:
        (repo / path).write_bytes(original)
    return patch


def verify(repo: Path, patch: Path) -> Row:
    """With a home of its own, so that no earlier trace answers."""
    home = repo.with_name(f"{repo.name}.home")
    shutil.rmtree(home, ignore_errors=True)
    variables = {"PATCHWALL_CACHE": str(repo.parent / "cache"), **os.environ, "PATCHWALL_HOME": str(home)}
    command = [
        Path(sys.executable).with_name("patchwall"),
        "verify",
        patch,
        "--no-model",
        "--quick",
        "--json",
    ]
    done = subprocess.run(command, cwd=repo, env=variables, capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"patchwall gave no trace: {done.stderr.strip()[-500:]}")
    repo.with_name(f"{repo.name}.json").write_text(done.stdout)
    return findings(json.loads(done.stdout))


def findings(trace: Row) -> Row:
    baseline = next((each for each in trace["runs"] if each["name"] == "baseline"), {})
    verdict = trace["verdict"]
    return {
        "baseline": baseline.get("counts", {}),
        "alarms": baseline.get("forgery", []),
        "outcome": verdict["outcome"],
        "reason": verdict["reason"],
        "summary": verdict["summary"],
    }


def survey(name: str, folder: Path, row: Row, *, outside: bool) -> None:
    """Fill in what the row lacks."""
    repo, project = repository(name, folder), PROJECTS[name]
    row["release"] = run("git", "log", "-1", "--format=%s", cwd=repo).strip()
    if "outcome" not in row:
        row |= verify(repo, breaking_patch(repo, *project["breaks"]))
    if outside and not row.get("outside"):
        row["outside"] = count_passing(repo, project.get("outside", ""), folder / f"{name}.outside.log")


def table(rows: dict[str, Row]) -> str:
    lines = [
        "| Project | Pass outside | Pass in the baseline | Share | Breaking patch |",
        "|---|--:|--:|--:|---|",
    ]
    enough = rejected = 0
    for name, row in ((name, rows[name]) for name in PROJECTS if name in rows):
        passed, outside = row.get("baseline", {}).get("passed", 0), row.get("outside")
        counts = (
            f"{outside:,} | {passed:,} | {passed / outside:.0%}" if outside else f"not run | {passed:,} | "
        )
        ending = f"{row['outcome']} ({row['reason']})" if "outcome" in row else "not run"
        lines.append(f"| {row.get('release', name)} | {counts} | {ending} |")
        enough += bool(outside and passed >= ENOUGH * outside)
        rejected += row.get("outcome") == "rejected" and row["reason"] != "build_failed"
    total = (
        f"Of {len(rows)} projects, {enough} reach {ENOUGH:.0%}, and the tests reject the break in {rejected}."
    )
    return "\n".join([*lines, "", total, ""])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="projects, or pypi, debian or crates; all by default")
    parser.add_argument("--folder", type=Path, default=Path("build/survey"), help="for downloads and results")
    parser.add_argument("--again", action="store_true", help="verify projects that already have a result")
    parser.add_argument("--no-outside", action="store_true", help="do not run the suites on the host")
    options = parser.parse_args()
    wanted = options.names or list(PROJECTS)
    if unknown := set(wanted) - set(PROJECTS) - {project["source"] for project in PROJECTS.values()}:
        parser.error(f"there is no project {min(unknown)}; choose from {', '.join(PROJECTS)}")
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    results = folder / "results.json"
    rows: dict[str, Row] = json.loads(results.read_text()) if results.exists() else {}
    for name in (name for each in wanted for name, p in PROJECTS.items() if each in (name, p["source"])):
        row = rows.setdefault(name, {})
        row.pop("failure", None)
        if options.again:
            row.pop("outcome", None)
        try:
            survey(name, folder, row, outside=not options.no_outside)
        except (RuntimeError, OSError) as failure:
            row["failure"] = str(failure)
        print(name, json.dumps(row), file=sys.stderr, flush=True)
        results.with_suffix(".new").write_text(json.dumps(rows, indent=1))
        results.with_suffix(".new").replace(results)
        results.with_suffix(".md").write_text(table(rows))
    print(table(rows))


if __name__ == "__main__":
    main()
