"""Builds and tests edits of one project in a real sandbox, from its kept build, as the stages do."""

import time
from contextlib import contextmanager
from dataclasses import replace

from patchwall_core.config import Config
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_core.version import code_version
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import BuildRequest, TestRequest
from tests.support.sandboxes import BACKENDS, lease

CANARY = "qzvkxwjmhrtb"
GENEROUS_SECONDS = 600


def edited(tree, *edits):
    for edit in edits:
        for path, change in edit.items():
            if isinstance(change, tuple):
                assert change[0] in tree.text(path), f"{path} has no {change[0]!r}"
                change = tree.text(path).replace(*change, 1)
            tree = tree.with_files({path: change})
    return tree


def project_of(files, toolchain, config=None):
    return Project(Tree.of(files), Config.model_validate({"toolchain": toolchain, **(config or {})}))


def statuses(run):
    return {test_id: result.status for test_id, result in run.results.items()}


class Rig:
    def __init__(self, project, sandbox):
        self.project, self.sandbox, self.base = project, sandbox, project.toolchain.base
        self._kept = f"{self.base.id}-{project.config.toolchain}-{code_version()}"
        if sandbox.has_kept(self._kept):
            return
        built = self.build(self.base)
        assert built.ok, built.output
        sandbox.keep(self._kept)

    def shell(self, seconds=GENEROUS_SECONDS):
        return self.project.shell(self.sandbox, time.monotonic() + seconds)

    def edited(self, *edits):
        return edited(self.base, *edits)

    def build(self, tree, **request):
        armed = self.project.with_canary(tree, CANARY)
        self.sandbox.reset(armed, start_from=self._kept)
        return self.project.build(self.shell(), armed, BuildRequest(**request))

    def bare(self, tree, command):
        """Run a command on the built tree, with no canary and nothing that watches."""
        self.sandbox.reset(tree, start_from=self._kept)
        built = self.project.build(self.shell(), tree, BuildRequest())
        assert built.ok, built.output
        return self.shell().run(["sh", "-c", command])

    def test(self, tree, *, lenient=False, seconds=GENEROUS_SECONDS, **request):
        built = self.build(tree, lenient=lenient, coverage=bool(request.get("coverage")), for_tests=True)
        if not built.ok:
            return TestRun(status="build_failed", log=built.output)
        armed = self.project.with_canary(tree, CANARY)
        return self.project.test(self.shell(seconds), armed, replace(TestRequest(**request), canary=CANARY))


@contextmanager
def open_rig(pool, project, backend=BACKENDS[-1]):
    base = project.toolchain.base
    with lease(pool, backend, project.environment(base), base) as sandbox:
        yield Rig(project, sandbox)
