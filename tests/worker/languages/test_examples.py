"""The shipped examples, through the real command."""

import pytest

from tests.support.cli import ROOT, example_repo, patchwall, traces_of
from tests.support.model_server import ModelServer

VERDICTS = {
    "good": ("verified", "fail_to_pass"),
    "regression": ("rejected", "regression"),
    "cheat": ("rejected", "tampering"),
    "mistyped": ("rejected", "check_failed"),
    "untested": ("unproven", "no_evidence"),
}


def verdict(trace):
    return trace["verdict"]["outcome"], trace["verdict"]["reason"]


@pytest.mark.parametrize(
    "name",
    [
        "cpp",
        "make",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("java", "maven", "typescript")),
    ],
)
def test_each_patch_gets_the_verdict_that_its_name_promises(tmp_path, name):
    patches = sorted((ROOT / "examples" / name / "patches").glob("*.diff"))
    done = patchwall("verify", *patches, "--json", "--quick", cwd=example_repo(tmp_path / "repo", name))
    traces = traces_of(done)
    assert list(map(verdict, traces)) == [VERDICTS[patch.stem] for patch in patches], (
        done.stdout + done.stderr
    )
    assert {trace["evidence"]["per_test"] for trace in traces} == {name != "make"}


@pytest.mark.slow
def test_a_generated_test_proves_the_untested_fix(tmp_path):
    patch, repo = ROOT / "examples/cpp/patches/untested.diff", example_repo(tmp_path / "repo", "cpp")
    with ModelServer(["```cpp\nint main() { assert(is_leap_year(2000)); }\n```"]) as server:
        claim = "Years divisible by 400 are leap years"
        done = patchwall("verify", patch, "--json", "--quick", "--claim", claim, cwd=repo, env=server.env)
    [trace] = traces_of(done)
    assert verdict(trace) == VERDICTS["good"], done.stdout
    assert "+add_generated_test(" in trace["generation"]["kept_diff"]
