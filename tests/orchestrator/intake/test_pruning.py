"""Pruning keeps the files that traces and uploads need, and no others."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from patchwall.records.jobs import LOCAL
from patchwall.records.piles import CombineRequest
from patchwall.repositories import Repositories, swapping
from patchwall.repositories.pruning import prune_in_use, prune_repositories
from patchwall.service import Service
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from tests.support.repos import commit, make_diff, make_repo
from tests.support.rig import FILES, Rig


def prune(before=float("inf")):
    return prune_repositories(Settings.load(), before)


@pytest.mark.parametrize("other_database", [False, True])
def test_a_stored_patch_keeps_its_files_and_other_bases_go(repo, home, tmp_path, other_database):
    patch, other = make_diff(repo, {"calc.py": "add = max\n"}), make_repo(tmp_path / "other", {"a": "b"})
    with Service.open(Settings.load()) as service:
        trace = service.submit(LOCAL, Submission(patch=patch, repo=str(repo)))
        if other_database:
            service.files.write(service.cancel(LOCAL, trace.id))
        diff = service.diff(LOCAL, trace.id)
        commit(repo, {"later.py": "unused = True\n"})
        unused = service.repositories.resolve(str(repo))
        service.repositories.resolve(str(other))
    with pytest.MonkeyPatch.context() as variables:
        if other_database:
            variables.setenv("PATCHWALL_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
        assert prune() > 0
    assert len(list(home.glob("repositories/objects/*"))) == 1
    with Service.open(Settings.load()) as service:
        assert not service.repositories.objects(unused.repo).has(unused.tree)
        assert service.diff(LOCAL, trace.id) == diff
        assert service.replay(LOCAL, trace.id).inputs.patched_tree == trace.inputs.patched_tree
        assert service.repositories.resolve(str(repo)) == unused


def test_an_upload_stays_and_a_mirror_goes_when_it_is_old(repo, home, project):
    with closing(Repositories(home)) as repositories:
        base = repositories.resolve(f"file://{repo}")
        repositories.import_base("uploaded", repositories.export_base(base))
    for before, mirrors in ((time.time() - 3600, 1), (float("inf"), 0)):
        prune(before)
        assert len(list(home.glob("repositories/mirrors/*"))) == mirrors
    with closing(Repositories(home)) as repositories:
        tree = repositories.objects("uploaded").tree(repositories.imported("uploaded").tree)
        assert {path: tree.text(path) for path in tree} == project


def test_nothing_goes_while_the_folder_is_in_use(repo, repositories):
    base = repositories.resolve(str(repo))
    assert prune() is None
    assert repositories.objects(base.repo).has(base.tree)


def test_an_orchestrator_prunes_expired_patches_while_it_takes_new_ones(home, tmp_path):
    rig = Rig(Settings(home=home), make_repo(tmp_path / "app", FILES), retention_days=2)
    with rig.service as service, ThreadPoolExecutor(1) as pool:
        expired = rig.run(value=1)
        rig.clock.now += 3 * 86_400
        service.tidy()
        objects = service.repositories.objects("app")
        assert objects.has(expired.inputs.patched_tree)
        service.prune()
        assert not objects.has(expired.inputs.patched_tree)

        submitting = pool.submit(lambda: [rig.submit(value=n % 5 + 1) for n in range(30)])
        while not submitting.done():
            service.prune()
        for n, trace in enumerate(submitting.result()):
            assert f"+VALUE = {n % 5 + 1}".encode() in service.diff(LOCAL, trace.id)


def test_an_orchestrator_prunes_nothing_that_another_process_may_remember(repo, home, repositories):
    base = repositories.resolve(str(repo))
    with Service.open(Settings.load()) as service:
        assert not prune_in_use(service.database, service.repositories, home)
        assert repositories.objects(base.repo).has(base.tree)
        repositories.close()
        assert prune() is None  # its own claim on the folder has come back


def test_a_combination_keeps_the_trees_that_it_made_on_a_moved_head(home, tmp_path):
    rig = Rig(Settings(home=home), repo := make_repo(tmp_path / "app", FILES))
    with rig.service as service:
        patch = rig.run()
        commit(repo, {"later.py": "moved = True\n"})
        service.piles.combine(LOCAL, CombineRequest(ids=(patch.id,)))
        service.prune()
        attempt = rig.claim()
        [member] = attempt.order.trace.pile.members
        assert "later.py" in attempt.tree(member.tree)


@pytest.mark.parametrize("prunes_first", [False, True])
def test_a_kill_in_the_middle_of_a_swap_loses_nothing(repo, home, monkeypatch, prunes_first):
    with Service.open(Settings.load()) as service:
        trace = service.submit(
            LOCAL, Submission(patch=make_diff(repo, {"calc.py": "add = max\n"}), repo=str(repo))
        )
    with monkeypatch.context() as dying:
        dying.setattr(swapping, "complete_swap", sys.exit)
        with pytest.raises(SystemExit):
            prune()
    if prunes_first:
        prune()
    with Service.open(Settings.load()) as service:
        assert b"+add = max" in service.diff(LOCAL, trace.id)
