import base64
import hashlib
import shutil
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from patchwall.repositories import Repositories
from patchwall_core.errors import UsageError
from tests.support.repos import commit, git, make_diff, make_repo, write_files


def head(repo, suffix=""):
    return git(repo, "rev-parse", f"HEAD{suffix}").decode().strip()


def test_a_base_is_the_commit_and_outlasts_its_repository(repo, home, project, repositories):
    (repo / "link").symlink_to("/etc/passwd")
    commit(repo, {".gitattributes": "tests export-ignore\n"})
    git(repo, "tag", "v1.2")
    write_files(repo, {"calc.py": "not committed"})
    base = repositories.resolve(str(repo))
    assert (base.commit, base.tree, base.version) == (head(repo), head(repo, "^{tree}"), "v1.2")
    shutil.rmtree(repo)
    with closing(Repositories(home)) as later:
        tree = later.objects(base.repo).tree(base.tree)
        assert {path: tree.text(path) for path in project} == project
        assert tree.text("link") == "/etc/passwd"


def test_a_branch_that_moved_is_followed(repo, repositories):
    repositories.resolve(str(repo), "main")
    assert commit(repo, {"x": ""}) == repositories.resolve(str(repo), "main").commit


def test_git_variables_and_replacements_change_nothing(repo, tmp_path, repositories, monkeypatch):
    first = head(repo)
    tree = head(repo, "^{tree}")
    git(repo, "replace", first, commit(repo, {"x": ""}))
    other = make_repo(tmp_path / "other", {"y": ""})
    for name in ("GIT_DIR", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.setenv(name, str(other / ".git"))
    assert repositories.resolve(str(repo), first).tree == tree


@pytest.mark.parametrize("way", ["bare", "shallow", "worktree", "url", "shallow url", "bundle"])
def test_repositories_as_they_are_found(way, repo, tmp_path, repositories):
    commit(repo, {"second": ""})
    place, url = str(tmp_path / "copy.bundle"), repo.as_uri()
    commands = {
        "bare": ("clone", "--bare", url, place),
        "shallow": ("clone", "--depth=1", url, place),
        "shallow url": ("clone", "--depth=1", url, place),
        "url": ("clone", url, place),
        "worktree": ("worktree", "add", "--detach", place),
        "bundle": ("bundle", "create", place, "HEAD", "main"),
    }
    git(repo, *commands[way])
    assert repositories.resolve(f"file://{place}" if "url" in way else place).tree == head(repo, "^{tree}")


def test_bad_sources_and_revisions_say_what_to_do(repo, tmp_path, repositories):
    commit(repo, {"second": ""})
    git(tmp_path, "clone", "--depth=1", repo.as_uri(), "shallow")
    git(tmp_path, "init", "unborn")
    git(tmp_path, "init", "--object-format=sha256", "wide")
    commit(tmp_path / "wide", {"x": ""})
    for source, revision, words in [
        (tmp_path / "nowhere", "HEAD", "no folder"),
        (tmp_path, "HEAD", "not in a git repository"),
        (repo, "nope", "no commit 'nope'"),
        (repo, "--all", "no commit '--all'"),
        (repo.as_uri(), "nope", "no commit 'nope'"),
        (tmp_path / "shallow", "HEAD~", "unshallow"),
        (tmp_path / "unborn", "HEAD", "no commit yet"),
        (tmp_path / "wide", "HEAD", "SHA-256"),
        ((tmp_path / "wide").as_uri(), "HEAD", "SHA-256"),
        ((tmp_path / "nowhere").as_uri(), "HEAD", "Could not fetch"),
    ]:
        with pytest.raises(UsageError, match=words):
            repositories.resolve(str(source), revision)


def test_only_commits_on_trusted_refs_are_trusted(repo, repositories):
    old = head(repo)
    commit(repo, {"x": ""})
    git(repo, "checkout", "-qb", "agent")
    stray = commit(repo, {"y": ""})
    git(repo, "tag", "release/1")
    git(repo, "checkout", "-q", "main")
    for refs in (["main", "release/*"], ["HEAD"]):
        assert repositories.resolve(repo.as_uri(), old, refs, name="calc").repo == "calc"
        with pytest.raises(UsageError, match="not on a trusted ref"):
            repositories.resolve(repo.as_uri(), stray, refs)


def test_a_pull_requests_ref_is_fetched(repo, repositories):
    wanted = commit(repo, {"x": ""})
    git(repo, "update-ref", "refs/pull/1/head", wanted)
    git(repo, "reset", "--hard", "HEAD~")
    assert repositories.resolve(repo.as_uri(), "refs/pull/1/head").commit == wanted


@pytest.fixture
def private_remote(repo, monkeypatch):
    class Guarded(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:s3cret").decode():
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    git(repo, "update-server-info")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Guarded, directory=repo)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/.git"
        server.shutdown()


@pytest.mark.parametrize("way", ["url", "helper"])
def test_credentials_are_used_and_never_kept(way, private_remote, tmp_path, home, take_in, monkeypatch):
    helper = '[credential]\nhelper = "!f() { echo username=me; echo password=s3cret; }; f"\n'
    write_files(tmp_path, {"gitconfig": helper if way == "helper" else ""})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(UsageError, match="Could not fetch") as refused:
        take_in(repo=f"http://me:wr0ng@{private_remote}")
    assert "wr0ng" not in str(refused.value)
    trace = take_in(repo=f"http://{'me:s3cret@' if way == 'url' else ''}{private_remote}")
    assert trace.inputs.repo == f"http://{private_remote}"
    assert "s3cret" not in trace.model_dump_json()
    assert not [path for path in home.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


@pytest.fixture
def with_submodule(repo, tmp_path):
    make_repo(tmp_path / "library", {"lib.py": "1\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor/lib")
    commit(repo, {})
    return repo


@pytest.mark.parametrize("remote", [False, True])
def test_a_submodules_files_are_part_of_the_base(remote, with_submodule, take_in, files_of):
    patch = b"--- a/vendor/lib/lib.py\n+++ b/vendor/lib/lib.py\n@@ -1 +1 @@\n-1\n+2\n"
    inputs = take_in(repo=with_submodule.as_uri() if remote else with_submodule, patch=patch).inputs
    assert files_of(inputs.repo, inputs.patched_tree)["vendor/lib/lib.py"] == "2\n"


def test_a_submodule_that_is_not_checked_out_is_pointed_out(with_submodule, tmp_path, take_in):
    git(tmp_path, "clone", str(with_submodule), "clone")
    assert [(a.kind, a.path) for a in take_in(repo=tmp_path / "clone").attention] == [
        ("empty_submodule", "vendor/lib")
    ]


def test_a_patch_that_only_moves_a_submodule_is_refused_by_name(with_submodule, take_in):
    commit(with_submodule / "vendor/lib", {"lib.py": "2\n"})
    stage = take_in(repo=with_submodule, patch=git(with_submodule, "diff")).stages[0]
    assert "moves the submodule vendor/lib" in stage.summary


def test_files_in_lfs_work_once_fetched_and_are_named_until_then(repo, take_in, files_of):
    digest = hashlib.sha256(b"weights").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 7\n"
    commit(repo, {".gitattributes": "*.bin filter=lfs -text\n", "data/m.bin": pointer})
    with pytest.raises(UsageError, match=r"data/m\.bin is in Git LFS"):
        take_in(repo=repo)
    assert take_in(repo=repo, config={"lfs_pointers": True}).config.lfs_pointers
    write_files(repo, {f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "weights"})
    trace = take_in(repo=repo, patch=make_diff(repo, {"data/m.bin": pointer.replace("size 7", "size 8")}))
    assert files_of(trace.inputs.repo, trace.inputs.base_tree)["data/m.bin"] == "weights"
    assert "pointer of Git LFS" in trace.stages[0].summary


@pytest.mark.parametrize("form", ["snapshot", "bundle"])
def test_a_base_reaches_a_cluster_that_shares_no_disk(form, repo, tmp_path, project, repositories):
    git(repo, "tag", "v2")
    base = repositories.resolve(str(repo))
    snapshot = b"".join(repositories.export_base(base))
    upload = snapshot if form == "snapshot" else git(repo, "bundle", "create", "-", "HEAD", "--tags")
    with closing(Repositories(tmp_path / "server")) as server:
        for damaged in (upload[:-40], b"", b"text"):
            with pytest.raises(UsageError, match="Upload it again"):
                server.import_base("calc", [damaged])
        assert server.imported("calc", base.commit) is None
        there = server.import_base("calc", [upload[:5], upload[5:]])
        assert (there.repo, there.commit, there.tree, there.version) == ("calc", base.commit, base.tree, "v2")
        assert server.imported("calc", base.commit) == server.imported("calc") == there
        assert server.imported("other", base.commit) is None
        assert server.objects("calc").tree(base.tree).text("calc.py") == project["calc.py"]
