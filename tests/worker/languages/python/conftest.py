import time
from contextlib import contextmanager

import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import BuildRequest, TestRequest
from tests.support.sandboxes import BACKENDS, lease, pool  # noqa: F401


class Bench:
    """A base, and a sandbox in which to build and test changes to it."""

    def __init__(self, project, base, sandbox):
        self.project, self.base, self.sandbox = project, base, sandbox
        self.shell = project.shell(sandbox, time.monotonic() + 600)
        sandbox.reset(base)
        built = project.build(self.shell, base, BuildRequest(lenient=True))
        assert built.ok, built.output
        sandbox.keep(base.id)

    def build(self, changes=None, **request):
        tree = self.base.with_files(changes or {})
        over_base = self.sandbox.reset(tree, start_from=self.base.id)
        return self.project.build(self.shell, tree, BuildRequest(over_base=over_base, **request))

    def test(self, changes=None, **request):
        built = self.build(changes, lenient=True, for_tests=True)
        assert built.ok, built.output
        tree = self.base.with_files(changes or {})
        return self.project.test(self.shell, tree, TestRequest(canary="quietharbour", **request))

    def statuses(self, changes=None, **request):
        """Of a run that must complete and raise no alarm."""
        run = self.test(changes, **request)
        assert (run.status, run.forgery, run.unloaded) == ("completed", (), {}), run.log
        return {test_id.partition("::")[2]: result.status for test_id, result in run.results.items()}


@pytest.fixture(scope="session")
def bench_for(pool):  # noqa: F811
    @contextmanager
    def open_bench(files, *, version=None, backend=BACKENDS[-1], **settings):
        base = Tree.of(files)
        project = Project(base, Config(toolchain="python", **settings), version)
        with lease(pool, backend, project.environment(base), base) as sandbox:
            yield Bench(project, base, sandbox)

    return open_bench
