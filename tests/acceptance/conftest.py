import pytest

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_worker.runners.requests import Shell
from tests.acceptance.library import BASE, LONG_SUITE
from tests.support.repos import commit, make_diff, make_repo
from tests.support.sandboxes import BACKENDS


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Embedded(Settings(home=tmp_path_factory.mktemp("home"))) as embedded:
        yield embedded


@pytest.fixture(scope="module")
def judge(embedded, tmp_path_factory):
    """Verify the change of some files against BASE plus `base`, through the whole loop."""
    repos = {}

    def judge(files, *, base=None, config=None, quick=True, **fields):
        key = repr(base)
        if key not in repos:
            present = {path: text for path, text in (BASE | (base or {})).items() if text is not None}
            repos[key] = make_repo(tmp_path_factory.mktemp("repo"), present)
        overrides = {"strength": {"enabled": not quick}, "sandbox": {"backend": BACKENDS[0]}}
        # On a loaded machine even a tiny suite can seem long.
        overrides["test"] = {"long_suite_seconds": 600}
        submission = Submission(
            patch=make_diff(repos[key], files),
            repo=str(repos[key]),
            overrides=overrides | (config or {}),
            **fields,
        )
        [trace] = embedded.verify([submission], fresh=True)
        return trace

    return judge


@pytest.fixture
def started(monkeypatch):
    """The last word of each command in a sandbox, or "wheel" for a build backend."""
    real, words = Shell.run, []

    def run(self, argv, **named):
        words.append("wheel" if "build_wheel" in argv[-1] else argv[-1])
        return real(self, argv, **named)

    monkeypatch.setattr(Shell, "run", run)
    return words


@pytest.fixture
def merge(embedded):
    """Verify a change and commit it. The result is the number of tests that ran."""
    overrides = LONG_SUITE | {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}

    def merge(repo, files):
        submission = Submission(patch=make_diff(repo, files), repo=str(repo), overrides=overrides)
        [trace] = embedded.verify([submission], fresh=True)
        commit(repo, files)
        return trace.selection.ran

    return merge
