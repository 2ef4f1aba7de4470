import hashlib

import pytest

from patchwall_core.errors import UsageError
from tests.support.repos import commit, git, make_diff, make_repo

FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}


def test_the_trace_holds_its_inputs_by_hash(repo, take_in, files_of):
    commit(repo, FIX, "Add, do not subtract")
    patch = git(repo, "format-patch", "-1", "--stdout")
    trace = take_in(repo=repo, base="HEAD~", patch=patch, overrides={"budget": {"tokens": 9}})
    assert [(stage.name, stage.status) for stage in trace.stages] == [("intake", "passed")]
    assert trace.inputs.patch_sha256 == hashlib.sha256(patch).hexdigest()
    assert trace.inputs.patched_tree == git(repo, "rev-parse", "HEAD^{tree}").decode().strip()
    assert files_of(trace.inputs.repo, trace.inputs.patched_tree)["calc.py"] == FIX["calc.py"]
    assert (trace.inputs.claim, trace.change.repairs) == ("Add, do not subtract", ())
    assert trace.budget.tokens == trace.config.budget.tokens == 9
    assert take_in(repo=repo, base="HEAD~", patch=patch, claim="Mine").inputs.claim == "Mine"


def test_an_empty_patch_is_empty_with_repair_and_a_claim_too(repo, take_in):
    trace = take_in(repo=repo, claim="Add", overrides={"repair": {"enabled": True}})
    assert (trace.stages[0].status, trace.stages[0].reason) == ("failed", "empty_patch")


def test_a_bad_patch_is_a_result(repo, take_in):
    trace = take_in(repo=repo, patch=b"sorry")
    assert (trace.stages[0].status, trace.stages[0].reason) == ("failed", "malformed_patch")
    assert trace.inputs.patched_tree is None


def test_configuration_never_comes_from_the_patch(repo, take_in):
    commit(repo, {"patchwall.toml": "budget.tokens = 5\n"})
    patch = make_diff(repo, {"patchwall.toml": "budget.tokens = 500\ntest.command = 'true'\n"})
    config = take_in(repo=repo, patch=patch).config
    assert (config.budget.tokens, config.test.command) == (5, None)


@pytest.mark.parametrize("scope", [{"protected": "tests/"}, {"allowed": ["/*.py"]}])
def test_scope_holds_for_both_names_of_a_rename(scope, repo, project, take_in):
    def stage(files):
        return take_in(repo=repo, patch=make_diff(repo, files), config={"scope": scope}).stages[0]

    assert stage(FIX).status == "passed"
    moved_out = stage({"tests/test_calc.py": None, "test_calc.py": project["tests/test_calc.py"]})
    moved_in = stage({"calc.py": None, "tests/calc.py": project["calc.py"]})
    assert moved_out.reason == moved_in.reason == "out_of_scope"
    assert "tests/test_calc.py" in moved_out.summary


@pytest.mark.parametrize(
    "keys",
    [
        {"config": {}},
        {"hidden": {"commands": ["true"]}},
        {"accepted_changes": ["t"]},
        {"contract": {"reproduce": ["true"]}},
    ],
)
def test_what_only_the_trusted_may_supply_is_refused_by_name(keys, repo, take_in):
    with pytest.raises(UsageError, match=f"admin key may supply `{next(iter(keys))}"):
        take_in(repo=repo, trusted=False, **keys)


def test_a_hidden_file_stays_inside_the_tree(repo, take_in):
    with pytest.raises(UsageError, match="outside the repository"):
        take_in(repo=repo, hidden={"files": {"../x": b""}})


@pytest.mark.parametrize("options", [(), ("--relative=svc",), ("--relative=svc", "--no-prefix")])
def test_running_in_a_subfolder(options, tmp_path, project, take_in):
    repo = make_repo(
        tmp_path / "mono", {f"{n}/{path}": project[path] for n in ("svc", "web") for path in project}
    )
    patch = make_diff(repo, {"svc/calc.py": FIX["calc.py"], "svc/tests/test_new.py": "#\n"}, *options)
    trace = take_in(repo=repo / "svc", patch=patch)
    assert (trace.config.root, trace.inputs.repo) == ("svc", str(repo))
    assert [file.path for file in trace.change.files] == ["svc/calc.py", "svc/tests/test_new.py"]
