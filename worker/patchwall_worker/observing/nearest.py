"""For a suite that does not fit its time limit: the files of tests that are nearest to the patch.

They are guessed from names, so they can reject a patch, and verify one only if the team accepts that.
"""

import time
from collections.abc import Iterable
from pathlib import PurePosixPath

from patchwall_core.orders import cache_key
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.languages.conventions import DEFINES_A_TEST
from patchwall_worker.project import Project

FOR_EACH_FILE, MOST_FILES = 3, 12
REMEMBERED_SECONDS = 24 * 3600
"""Load may have been the cause, so the whole suite gets another chance after this long."""
_STANDS_FOR_ITS_FOLDER = ("__init__", "index", "mod", "lib", "main")


def _test_files(project: Project, tree: Tree, paths: Iterable[str]) -> list[str]:
    own = (path for path in paths if path in tree and project.inner_paths([path]))
    return [path for path in own if project.role(path) == "test" and DEFINES_A_TEST.search(tree.text(path))]


def nearest_tests(context: StageContext) -> tuple[str, ...]:
    """Empty if the runner cannot run some files alone."""
    project, base = context.project, context.base
    if not project.config.environment.mend:
        return ()
    changed = project.concerning(base.changed(context.patched))
    edited = [*_test_files(project, context.patched, changed), *_test_files(project, base, changed)]
    every = {path: base.text(path).lower() for path in _test_files(project, base, base)}
    others = sorted((p for p in changed if p not in edited), key=lambda p: project.role(p) != "source")
    ranked = [_ranked(path, every)[:FOR_EACH_FILE] for path in (others or changed)[:MOST_FILES]]
    near = list(dict.fromkeys(path for row in zip(*ranked, strict=True) for path in row))[:MOST_FILES]
    near = [path for path in near if project.affected_files([path], base) is not None]
    if not near:
        return ()
    # A new file may bring its package's old tests along, which the base must then have run too.
    mates = (project.affected_files([path], context.patched) or () for path in edited)
    return tuple(sorted({*edited, *near}.union(*mates)))


def _ranked(changed: str, tests: dict[str, str]) -> list[str]:
    """`tests` gives each file's text, in lower case."""
    module = PurePosixPath(changed.lower())
    name = (module.parent.name if module.stem in _STANDS_FOR_ITS_FOLDER else module.stem).strip("_")

    def nearness(path: str) -> tuple[int, ...]:
        folders = sum(folder in path.lower() for folder in module.parent.parts)
        is_named = name in PurePosixPath(path.lower()).stem
        return folders + is_named, is_named, name in tests[path], -len(path)

    return sorted(tests, key=nearness, reverse=True)


def was_too_long(context: StageContext) -> bool:
    return time.time() < int(context.attempt.recall(_key(context)) or 0) + REMEMBERED_SECONDS


def narrow_after(baseline: TestRun, context: StageContext) -> bool:
    """Whether this run was too long, and later ones will therefore cover less."""
    if context.nearest_tests or baseline.tests_stopped_by != "time" or not (files := nearest_tests(context)):
        return False
    context.attempt.remember(_key(context), str(int(time.time())).encode())
    context.narrow(files)
    return True


def _key(context: StageContext) -> str:
    trace = context.attempt.order.trace
    settings = trace.config.model_dump_json(
        include={"toolchain", "root", "environment", "services", "test", "sandbox"}
    )
    return cache_key("too long", trace.inputs.repo, trace.budget.test_seconds, settings)
