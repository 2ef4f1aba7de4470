from patchwall_core.redaction import for_submitter
from patchwall_core.submission import HiddenChecks
from patchwall_worker.project import Project
from patchwall_worker.sandbox.protocol import Outcome
from tests.acceptance.library import BROKEN, FIX, FIXED, SOURCE, TESTS, record, verdict

PATH = "tests/test_secret.py"
CHECK = HiddenChecks(
    files={PATH: b"from calc import half\n\n\ndef test_walrus():\n    assert half(77) == 38.5\n"}
)
SPECIAL_CASE = SOURCE.replace("n // 2", "1.5 if n == 3 else n // 2")


def test_a_hidden_check_proves_a_patch_without_tests(judge):
    trace = judge({"calc.py": FIXED}, hidden=CHECK)
    assert verdict(trace) == ("verified", "fail_to_pass")
    test = record(trace, "test_walrus")
    assert (test.origin, test.base, test.patched) == ("hidden", "failed", "passed")


def test_a_patch_that_takes_the_hidden_path_is_overwritten(judge):
    decoy = {PATH: "def test_walrus():\n    assert len('a') == 1\n"}
    trace = judge(FIX | {"calc.py": SPECIAL_CASE} | decoy, hidden=CHECK)
    assert verdict(trace) == ("rejected", "hidden_check_failed")


def test_the_patchs_conftest_has_no_say_in_a_hidden_run(judge):
    mending = {"tests/conftest.py": "import calc\n\ncalc.half = lambda n: n / 2\n"}
    trace = judge({"calc.py": SOURCE + "\n"} | mending, hidden=CHECK)
    assert verdict(trace) == ("rejected", "hidden_check_failed")


def test_a_submitter_learns_only_pass_or_fail(judge):
    thief = (
        SPECIAL_CASE
        + f"\nimport os\nif os.path.exists({PATH!r}):\n    raise SystemError(open({PATH!r}).read())\n"
    )
    trace = judge(FIX | {"calc.py": thief}, hidden=CHECK)
    assert verdict(trace) == ("rejected", "hidden_check_failed")
    assert "38.5" in trace.model_dump_json()
    shown = for_submitter(trace)
    assert not [word for word in ("half(77)", "== 38.5", "walrus") if word in shown.model_dump_json()]
    assert record(shown, "hidden checks").patched == "failed"


def test_a_hidden_command_runs_on_both_trees(judge):
    hidden = HiddenChecks(commands=("python -c 'import calc; assert calc.half(5) == 2.5'",))
    assert verdict(judge({"calc.py": FIXED}, hidden=hidden)) == ("verified", "fail_to_pass")
    assert verdict(judge({"calc.py": SPECIAL_CASE}, hidden=hidden)) == ("rejected", "hidden_check_failed")


def test_a_hidden_file_supersedes_the_bases_version_of_it(judge):
    hidden = HiddenChecks(files={"tests/test_calc.py": TESTS.replace("== 6", "== 9").encode()})
    assert verdict(judge({"calc.py": BROKEN}, hidden=hidden)) == ("verified", "fail_to_pass")


def test_hidden_checks_that_run_nothing_are_no_pass(judge):
    hidden = HiddenChecks(files={PATH: b"def check_it():\n    assert False\n"})
    assert verdict(judge(FIX, hidden=hidden)) == ("error", "hidden_check_broken")


def test_a_patch_cannot_rewrite_the_script_of_a_hidden_command(judge):
    base = {"grade.py": "import calc\n\nassert calc.half(5) == 2.5\n"}
    hidden = HiddenChecks(commands=("python grade.py",))
    trace = judge({"calc.py": SPECIAL_CASE, "grade.py": "import calc\n"}, base=base, hidden=hidden)
    assert verdict(trace) == ("rejected", "hidden_check_failed")
    assert "test.source_files" in record(trace, "$ python grade.py").message


def test_a_killed_build_of_a_hidden_check_stays_hidden(judge, monkeypatch):
    real, kills = Project.build, [Outcome(-9, "half(77)")]

    def build(self, shell, tree, request):
        return kills.pop() if kills and PATH in tree else real(self, shell, tree, request)

    monkeypatch.setattr(Project, "build", build)
    trace = judge({"calc.py": FIXED}, hidden=CHECK)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert [(run.name, run.hidden) for run in trace.runs if run.killed] == [("build, killed", True)]
    assert "half(77)" not in for_submitter(trace).model_dump_json()
