"""Runs each check with the patch, and on the base only if it fails there."""

import posixpath
import re
import zlib
from dataclasses import replace
from functools import cache

from pydantic import TypeAdapter

from patchwall_core.config import CheckConfig
from patchwall_core.diff import compare
from patchwall_core.judging.observations import CheckFacts, CheckRun, FileChange
from patchwall_core.judging.whole_runs import decisive_line, limit_setting
from patchwall_core.orders import cache_key
from patchwall_core.results import TestRun
from patchwall_core.text import bounded, storable, uncoloured
from patchwall_core.tree import Tree
from patchwall_worker.driver import was_killed
from patchwall_worker.languages.base import Check
from patchwall_worker.observing.checks.diagnostics import complaints_in
from patchwall_worker.observing.checks.settings import Settings
from patchwall_worker.project import Project
from patchwall_worker.workbench import Workbench

_PASSED = CheckRun(passed=True)
_CANNOT_START = (126, 127)
_NO_MODULE = re.compile(r"(?m)^\S*python[\d.]*: No module named")
_CUT = re.compile(r"(?m)^\[\d+ bytes left out\]$")


def run_checks(bench: Workbench, files: tuple[FileChange, ...]) -> tuple[CheckFacts, ...]:
    project, trees = bench.project, (bench.context.base, bench.context.patched)
    only_prose, found = all(file.role == "prose" for file in files), []
    old, new = (_checks(project, tree) for tree in trees)
    for name, check in (new | old).items():
        config = project.config.checks.get(check.name, CheckConfig())
        was_there, is_there = (project.inner(tree).subtree(check.folder).entries for tree in trees)
        # Of the checks that the patch brings, only a new package's can blame nothing but the patch.
        if is_there and (name in old or not was_there) and (config.docs or not only_prose):
            settings = Settings(check, config.config_files, *trees, project.config)
            found.append(
                replace(_facts(bench, name, old.get(name), new.get(name), settings), gate=config.gate)
            )
    return tuple(found)


def _facts(
    bench: Workbench, name: str, old: Check | None, new: Check | None, settings: Settings
) -> CheckFacts:
    """`old` is the check as the base defines it, and `new` as the patch does."""
    base, patched = bench.context.base, bench.context.patched
    facts = CheckFacts(name, _PASSED, _run(bench, f"check {name}", new, patched) if new else _PASSED)
    if not old:
        return facts
    if new != old or settings.held.id != patched.id:
        facts = replace(facts, held=_run(bench, f"check {name}, base's settings", old, settings.held))
    if not (facts.patched.passed and (facts.held or _PASSED).passed):
        facts = replace(facts, base=_renamed(_on_base(bench, name, old), base, patched))
    new_folders = settings.new_folders if facts.held else ()
    return replace(
        facts, changed_settings=settings.changed, new_folders=new_folders, is_restyled=settings.only_restyle
    )


def _checks(project: Project, tree: Tree) -> dict[str, Check]:
    wanted = project.config.checks
    given = [Check(name, each.command, each.command) for name, each in wanted.items() if each.command]
    detected = project.toolchain.checks(project.inner(tree))
    checks = [*(check for check in detected if check.name not in {each.name for each in given}), *given]
    return {
        f"{check.name} in {check.folder}" if check.folder else check.name: check
        for check in checks
        if wanted.get(check.name, CheckConfig()).enabled
    }


def _run(bench: Workbench, name: str, check: Check, tree: Tree) -> CheckRun:
    outcome = bench.command(name, tree, check.command)
    if outcome.ok:
        return _PASSED
    output, obstacle = storable(uncoloured(outcome.output)), ""
    folder = posixpath.join(bench.project.root, check.folder)
    complaints = () if _CUT.search(output) else complaints_in(output, tree, folder)
    if limit := outcome.stopped_by:
        obstacle = f"it exceeds its {limit} limit ({limit_setting('test', limit, bench.project.config)})"
    elif was_killed(outcome):
        obstacle = "a signal ended it"
    elif bench.context.runs[-1].status == "build_failed":
        # Where the checker is also the compiler, the base's settings stop the build first.
        if tree is bench.context.base or not any(each.path for each in complaints):
            obstacle = f"the tree does not build: {decisive_line(output)}"
    elif outcome.exit_code in _CANNOT_START or _NO_MODULE.search(output):
        obstacle = (
            f"it lacks a program ({decisive_line(output)}), which [environment] in patchwall.toml can add"
        )
    return CheckRun(complaints=complaints, obstacle=obstacle, log=bounded(output, 8000))


def _on_base(bench: Workbench, name: str, check: Check) -> CheckRun:
    context, name = bench.context, f"check {name} on base"
    facts = bench.sandbox_for(context.base).facts
    key = cache_key("check", facts.backend, facts.environment, context.base.id, bench.settings_hash, check)
    if stored := context.attempt.recall(key):
        run = _stored_form().validate_json(zlib.decompress(stored))
        bench.record(name, context.base, TestRun(log=run.log), 0, cached=True)
    elif not (run := _run(bench, name, check, context.base)).obstacle:
        context.attempt.remember(key, zlib.compress(_stored_form().dump_json(run), 1))
    return run


@cache
def _stored_form() -> TypeAdapter[CheckRun]:
    return TypeAdapter(CheckRun)


def _renamed(run: CheckRun, base: Tree, patched: Tree) -> CheckRun:
    """The base's complaints, in the files' new places."""
    if all(each.path is None or each.path in patched for each in run.complaints):
        return run
    moved = {f.old_path: f.path for f in compare(base, patched, context=0) if f.old_path}
    complaints = (replace(each, path=moved.get(each.path or "", each.path)) for each in run.complaints)
    return replace(run, complaints=tuple(complaints))
