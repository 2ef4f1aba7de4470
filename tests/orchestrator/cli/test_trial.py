import pytest

from tests.support.cli import example_patch, example_repo, patchwall, traces_of
from tests.support.cluster import Cluster
from tests.support.repos import commit, git, make_repo

VERDICTS = [("verified", "fail_to_pass"), ("unproven", "docs_only"), ("rejected", "regression")]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    """A merged fix of two commits, a document, and a break."""
    repo = example_repo(tmp_path_factory.mktemp("repo"))
    git(repo, "checkout", "-qb", "fix")
    git(repo, "apply", example_patch("good"))
    commit(repo, {}, "Count the last page")
    commit(repo, {"NEWS.md": "Pages.\n"}, "Tell of it")
    git(repo, "checkout", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "-m", "Merge the fix", "fix")
    commit(repo, {"NEWS.md": "More pages.\n"}, "Reword")
    source = repo / "src/shelf/__init__.py"
    commit(repo, {source: source.read_text() + "\n\ndef page_count(*_):\n    return -1\n"}, "Break it")
    return repo


def verdicts(traces):
    return [(trace["verdict"]["outcome"], trace["verdict"]["reason"]) for trace in traces]


def test_each_first_parent_commit_gets_a_trace_oldest_first(repo):
    done = patchwall("trial", "--last", 9, "--quick", "--json", "--label", "team=a", cwd=repo)
    traces = traces_of(done)
    assert (verdicts(traces), done.returncode) == (VERDICTS, 1), done.stderr
    parents = git(repo, "rev-list", "--first-parent", "--reverse", "HEAD^").decode().split()
    assert [trace["inputs"]["base_commit"] for trace in traces] == parents
    assert traces[0]["name"].endswith(" Merge the fix")
    assert traces[0]["inputs"]["claim"] == "Count the last page\n\nTell of it"
    assert traces[0]["labels"] == {"team": "a"}
    assert "only 3 commits" in done.stderr
    assert "[3/3] rejected: " in done.stderr


def test_people_see_the_count_the_times_and_the_next_step(repo):
    done = patchwall("trial", "--last", 2, "--quick", cwd=repo)
    assert "2 of 2 commits ran: 1 unproven, 1 rejected." in done.stdout
    assert "one build and run of its own suite" in done.stdout
    assert "Next, for regression (1 commit): " in done.stdout
    assert "Merge the fix" not in done.stdout


def test_a_history_of_one_commit_and_a_commit_with_no_project(tmp_path):
    repo = make_repo(tmp_path, {"README": "Soon.\n"})
    done = patchwall("trial", cwd=repo)
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)
    commit(repo, {"README": "Very soon.\n"})
    done = patchwall("trial", cwd=repo)
    assert (done.returncode, "Found no project" in done.stderr) == (2, True)
    assert "0 of 1 commit ran: 1 refused." in done.stdout


@pytest.mark.slow
def test_a_cluster_gives_the_same_verdicts(repo, tmp_path):
    with Cluster(tmp_path, workers=1) as cluster:
        done = cluster.run("trial", "--last", 3, "--quick", "--json", cwd=repo)
    assert verdicts(traces_of(done)) == VERDICTS, done.stderr


def test_a_commit_that_cannot_be_read_does_not_end_the_trial(tmp_path):
    repo = make_repo(tmp_path, {"README": "Soon.\n"})
    make_repo(repo / "library", {"README": "It lacks the commit that is named below.\n"})
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},library")
    git(repo, "commit", "-qm", "Add a submodule")
    (repo / "README").write_text("Later.\n")
    git(repo, "commit", "-qm", "Go on", "README")
    done = patchwall("trial", cwd=repo)
    assert (done.returncode, done.stderr.count("lacks the commit 1111")) == (2, 2), done.stderr
    assert "0 of 2 commits ran: 2 refused." in done.stdout


def test_a_commit_that_changes_nothing_is_passed_over(tmp_path):
    repo = example_repo(tmp_path)
    commit(repo, {"NEWS.md": "Pages.\n"}, "Tell of it")
    commit(repo, {}, "Start the CI again")
    [trace] = traces_of(patchwall("trial", "--last", 1, "--quick", "--json", cwd=repo))
    assert trace["name"].endswith("Tell of it")
