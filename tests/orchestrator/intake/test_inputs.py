import hashlib
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from patchwall.intake import inputs
from patchwall_core.diff import MAX_PATCH_BYTES
from patchwall_core.errors import UsageError
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.trace.inputs import Inputs
from patchwall_core.trace.repair import Repair
from patchwall_core.trace.verdict import Verdict
from tests.support.repos import commit, git, make_diff, make_repo, write_files

FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}


@pytest.fixture
def template(repo):
    return Submission(patch=b"", repo=str(repo))


def jsonl(path, *rows, encoding="utf-8"):
    path.write_text("".join(json.dumps(row) + "\r\n" for row in rows), encoding=encoding)
    return path


def test_files_folders_and_standard_input_keep_their_order(tmp_path, template, monkeypatch):
    write_files(tmp_path, {"z": "z", "d/b.DIFF": "b", "d/a/1.patch": "a", "d/notes.md": "", "d/._b.diff": ""})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"in\r\n\xff")))
    found = inputs.from_paths([str(tmp_path / "z"), "-", str(tmp_path / "d")], template)
    assert [submission.patch for submission in found] == [b"z", b"in\r\n\xff", b"a", b"b"]


@pytest.mark.parametrize(
    ("arguments", "words"), [(["gone"], "No such file"), (["."], "holds no file"), (["-", "-"], "only once")]
)
def test_bad_arguments_are_refused_at_the_call(arguments, words, template, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=words):
        inputs.from_paths(arguments, template)


def test_an_unreadable_or_oversized_file_does_not_stop_the_batch(tmp_path, repo, template, take_in):
    good = make_diff(repo, FIX)
    large = good + b"diff --git a/yarn.lock b/yarn.lock\n" + (b"+" * 1023 + b"\n") * (MAX_PATCH_BYTES // 1000)
    write_files(tmp_path, {"large": large, "good": good})
    names = [str(tmp_path / name) for name in ("gone", "large", "good")]
    gone, oversized, fine = map(take_in, inputs.from_paths(names, template))
    assert (gone.stages[0].status, gone.stages[0].reason) == ("error", "unreadable_patch")
    assert (oversized.stages[0].status, oversized.stages[0].reason) == ("failed", "patch_too_large")
    assert "largest paths are yarn.lock (16.4 MiB), calc.py" in oversized.stages[0].summary
    assert oversized.inputs.patch_sha256 == hashlib.sha256(large).hexdigest()
    assert fine.stages[0].status == "passed"


@pytest.mark.parametrize("spec", ["main..fix", "main...fix", "..fix", "fix"])
def test_a_range_is_what_the_branch_adds(spec, repo, template, repositories, take_in):
    fork = git(repo, "rev-parse", "HEAD").decode().strip()
    git(repo, "checkout", "-qb", "fix")
    commit(repo, FIX, "Add, do not subtract")
    commit(repo, {"logo.png": b"\0\1"}, "Add a logo")
    git(repo, "checkout", "-q", "main")
    commit(repo, {"later.txt": "main moved on\n"})
    trace = take_in(inputs.from_range(spec, template, repositories))
    assert trace.inputs.base_commit == fork
    assert trace.inputs.patched_tree == git(repo, "rev-parse", "fix^{tree}").decode().strip()
    assert trace.inputs.claim == "Add, do not subtract\n\nAdd a logo"


def test_a_range_that_adds_nothing_says_so(template, repositories):
    with pytest.raises(UsageError, match="adds no commit"):
        inputs.from_range("main..main", template, repositories)


def test_the_working_tree_is_read_and_left_as_it_was(repo, template, repositories, take_in):
    commit(repo, {".gitignore": "*.log\n", "old.txt": "old\n"})
    write_files(repo, {"staged.txt": "staged\n"})
    git(repo, "add", "staged.txt")
    write_files(repo, {**FIX, "new/ü.txt": "untracked\n", "debug.log": "ignored", "old.txt": None})
    before = {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    trace = take_in(inputs.from_working_tree(template, repositories))
    assert {file.path: file.status for file in trace.change.files} == {
        "calc.py": "modified",
        "new/ü.txt": "added",
        "old.txt": "deleted",
        "staged.txt": "added",
    }
    assert {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()} == before


def test_the_working_tree_includes_edits_in_submodules(tmp_path, repo, template, repositories, take_in):
    library = make_repo(tmp_path / "library", {"lib.py": "1\n", "same.py": "1\n"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    commit(repo, {})
    write_files(repo, {"vendor/lib.py": "2\n"})
    trace = take_in(inputs.from_working_tree(template, repositories))
    assert [file.path for file in trace.change.files] == ["vendor/lib.py"]


def test_a_new_file_stays_in_place_when_run_from_a_subfolder(repo, repositories, take_in):
    commit(repo, {"tests/data/x": ""})
    write_files(repo, {"data/new.txt": "x\n"})
    template = Submission(patch=b"", repo=str(repo / "tests"))
    assert take_in(inputs.from_working_tree(template, repositories)).change.files[0].path == "data/new.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_spans_repositories(encoding, tmp_path, repo, project, template, take_in):
    other = make_repo(tmp_path / "other", project)
    patch = make_diff(repo, FIX)
    write_files(tmp_path, {"fix.diff": patch, "checks/tests/test_h.py": "h"})
    manifest = jsonl(
        tmp_path / "patches.jsonl",
        {"repo": "other", "patch_file": "fix.diff", "labels": {"agent": "a"}, "hidden": "checks"},
        {"patch_file": "gone.diff"},
        {"patch": patch.decode(), "claim": "Adds", "config": {"budget": {"tokens": 5}}},
        encoding=encoding,
    )
    submissions = list(inputs.from_manifest(manifest, template))
    assert submissions[0].hidden.files == {"tests/test_h.py": b"h"}
    first, gone, last = map(take_in, submissions)
    assert (first.inputs.repo, first.labels, first.stages[0].status) == (str(other), {"agent": "a"}, "passed")
    assert gone.stages[0].reason == "unreadable_patch"
    assert (last.inputs.repo, last.inputs.claim, last.budget.tokens) == (str(repo), "Adds", 5)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"pach": ""}', "line 3 .* Did you mean `patch`"),
        ('{"patch": ', "line 3 .* not valid JSON"),
        ('{"name": "x"}', "line 3 .* either `patch`"),
        ("7", "line 3 .* no JSON object"),
    ],
)
def test_a_bad_manifest_line_is_named_before_anything_runs(line, words, tmp_path, template):
    write_files(tmp_path, {"m": '{"patch": ""}\n\n' + line})
    with pytest.raises(UsageError, match=words):
        inputs.from_manifest(tmp_path / "m", template)


def test_hidden_files_land_where_they_are_told(tmp_path, monkeypatch):
    write_files(tmp_path, {"t/a.py": "a", "t/__pycache__/a.pyc": "", "b.py": "b"})
    monkeypatch.chdir(tmp_path)
    paths = ["t/a.py", "t=tests", "b.py=x/", "b.py=y.py", str(tmp_path / "b.py")]
    assert list(inputs.read_hidden(paths).files) == ["t/a.py", "tests/a.py", "x/b.py", "y.py", "b.py"]


@pytest.fixture
def dataset(tmp_path, project):
    clone = make_repo(tmp_path / "clones/acme__calc", project)
    instance = {
        "repo": "acme/calc",
        "base_commit": git(clone, "rev-parse", "HEAD").decode().strip(),
        "test_patch": make_diff(clone, {"tests/test_add.py": "def test_add(): ...\n"}).decode(),
        "problem_statement": "add subtracts",
        "FAIL_TO_PASS": '["tests/test_add.py::test_add"]',
        "PASS_TO_PASS": ["tests/test_calc.py::test_nothing"],
    }
    rows = [{**instance, "instance_id": name} for name in "abcdef"]
    rows[2]["test_patch"] = "no diff"
    return jsonl(tmp_path / "dataset.jsonl", *rows)


@pytest.mark.parametrize("layout", ["lines", "list", "by id"])
def test_predictions_get_the_test_patch_as_their_hidden_check(layout, dataset, repo, repositories, take_in):
    patch = make_diff(repo, FIX).decode()
    rows = [
        {"instance_id": name, "model_name_or_path": "m", "model_patch": text}
        for name, text in {"a": patch, "b": None, "c": patch}.items()
    ]
    shapes = {"lines": rows, "list": [rows], "by id": [{row["instance_id"]: row for row in rows}]}
    predictions = jsonl(dataset.with_name("predictions"), *shapes[layout])
    clones = dataset.with_name("clones")
    found = list(inputs.from_swebench(predictions, dataset, Submission(patch=b""), repositories, clones))
    assert found[0].hidden.files == {"tests/test_add.py": b"def test_add(): ...\n"}
    assert found[0].hidden.tests == ("tests/test_add.py::test_add", "tests/test_calc.py::test_nothing")
    assert (found[0].claim, found[0].labels) == ("add subtracts", {"instance_id": "a", "agent": "m"})
    assert [take_in(each).stages[0].reason for each in found] == [None, "empty_patch", "unreadable_patch"]


@pytest.mark.parametrize("absent", [{}, {"test_patch": None}, {"test_patch": ""}])
def test_a_dataset_without_test_patches_gives_no_hidden_checks(absent, dataset, repo, repositories, take_in):
    row = json.loads(dataset.read_text().splitlines()[0])
    jsonl(dataset, {key: value for key, value in row.items() if key != "test_patch"} | absent)
    prediction = {"instance_id": "a", "model_patch": make_diff(repo, FIX).decode()}
    predictions, clones = jsonl(dataset.with_name("predictions"), prediction), dataset.with_name("clones")
    [found] = inputs.from_swebench(predictions, dataset, Submission(patch=b""), repositories, clones)
    assert (bool(found.hidden), found.hidden.tests, take_in(found).stages[0].status) == (False, (), "passed")


def test_predictions_for_another_dataset_are_refused(dataset, template, repositories):
    predictions = jsonl(dataset.with_name("predictions"), {"instance_id": "z", "model_patch": ""})
    with pytest.raises(UsageError, match=r"lacks 1 instance .* such as z"):
        inputs.from_swebench(predictions, dataset, template, repositories, Path("clones"))


def test_the_run_report_sorts_instances_as_the_harness_does(dataset):
    def trace(name, outcome, reason, tree="t"):
        hashes = dict.fromkeys(["repo", "base_commit", "base_tree", "patch_sha256", "config_sha256"], "")
        return Trace(
            id=name,
            labels={"instance_id": name},
            submitted_at=datetime.now(UTC),
            inputs=Inputs(**hashes, patch_bytes=0, patched_tree=tree),
            verdict=Verdict(outcome=outcome, reason=reason, summary="", next=""),
        )

    traces = [
        trace("a", "verified", "fail_to_pass"),
        trace("b", "rejected", "hidden_check_failed"),
        trace("c", "rejected", "empty_patch", None),
        trace("d", "error", "environment_failed"),
        trace("e", "rejected", "does_not_apply", None),
        trace("b", "verified", "fail_to_pass").model_copy(update={"repair": Repair(task="Mend b")}),
    ]
    report = inputs.swebench_report(traces, dataset)
    assert {
        key.removesuffix("_ids"): "".join(ids) for key, ids in report.items() if key.endswith("_ids")
    } == {
        "submitted": "abcde",
        "completed": "ab",
        "resolved": "a",
        "unresolved": "b",
        "empty_patch": "c",
        "error": "de",
        "infra_failure": "d",
        "ambiguous_failure": "",
        "incomplete": "f",
    }
    assert (report["total_instances"], report["resolved_instances"]) == (6, 1)
