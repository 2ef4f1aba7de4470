"""All surfaces give the same figures, and open the gate for the same patches."""

import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from patchwall.agent.answers import brief
from patchwall.cli.batch import Batch, exit_status
from patchwall.cli.main import build_app
from patchwall.reports import github, junit, markdown, sarif
from patchwall_core.trace import Trace
from tests.support.traces import LOSS, PROOF, finding, finished

SUITE = {"total": 430, "passed": 411, "failed": 1, "skipped": 15, "unable": 3}
MUTANT = {"path": "app.py", "line": 1, "kind": "operator", "before": "+", "after": "-"}
STRENGTH = {
    "completed": False,
    "covered": 3,
    "uncovered": [{"path": "app.py", "line": 9}],
    "mutants": [
        MUTANT | {"result": r} for r in ["killed"] * 2 + ["survived"] * 4 + ["not_run", "not_built"] * 3
    ],
}
REWRITTEN = LOSS | {"patched": "passed", "guard": "failed", "old_source": "a == 1", "new_source": "a == 2"}
FORMATS = ("markdown", "html", "sarif", "junit", "csv", "github")


def ruled(outcome, reason, *tests, summary="It is so.", **fields):
    verdict = {"outcome": outcome, "reason": reason, "summary": summary, "next": "Do more."}
    return Trace.model_validate(finished(*tests, **fields).model_dump() | {"verdict": verdict})


def printed(trace, folder, command):
    (file := folder / "trace.json").write_text(trace.model_dump_json())
    words = command.split()
    return CliRunner().invoke(build_app(words[0]), [*words, str(file)], catch_exceptions=False).stdout


def comment_on(trace):
    return "".join(markdown.render([trace]))


@pytest.mark.parametrize("words", [1, 2000])
@pytest.mark.parametrize(("outcome", "reason"), [("verified", "fail_to_pass"), ("rejected", "regression")])
def test_every_surface_says_how_much_of_the_suite_ran(tmp_path, outcome, reason, words):
    trace = ruled(outcome, reason, summary=f"{'Words. ' * words}412 of 430 tests ran.")
    surfaces = {c: printed(trace, tmp_path, c) for c in ("show", *(f"report --format {f}" for f in FORMATS))}
    surfaces["mcp"] = brief(trace)
    assert [name for name, text in surfaces.items() if "412 of 430 tests ran." not in text] == []


def test_the_tables_of_a_batch_say_how_much_ran(capsys):
    traces = [finished(PROOF, evidence={"suite": SUITE}), finished(LOSS)]
    Batch().report(traces)
    for table in (capsys.readouterr().out, "".join(markdown.render(traces))):
        assert re.search(r"Tests ran.*fail_to_pass\W+412 of 430", table, re.S)


@pytest.mark.parametrize("command", ["show", "report", "report --format junit", "report --format html"])
def test_only_mutants_that_ran_are_counted(tmp_path, command):
    text = printed(finished(PROOF, strength=STRENGTH, evidence={"suite": SUITE}), tmp_path, command)
    assert ("2 of 6" in text, "3 of 4" in text, "2 of 12" in text) == (True, True, False)
    assert "html" in command or "Of 430 tests, 411 passed, 1 failed, 15 skipped, 3 could not run." in text


@pytest.mark.parametrize(
    ("outcome", "reason", "allow", "passes"),
    [
        ("unproven", "expectations_changed", ["docs_only", "expectations_changed"], True),
        ("unproven", "expectations_changed", ["docs_only"], False),
        ("unproven", "expectations_changed", [], False),
        ("error", "untestable_here", ["untestable_here"], False),
    ],
)
def test_every_gate_honours_the_allowed_reasons(outcome, reason, allow, passes):
    trace = ruled(outcome, reason, REWRITTEN, config={"gate": {"allow": allow}})
    suite = ElementTree.fromstring("".join(junit.render([trace])))[0]
    [run] = json.loads("".join(sarif.render([trace])))["runs"]
    gates = {
        "exit status": exit_status(Batch(as_json=True).report([trace])) == 0,
        "junit": suite.get("failures") == suite.get("errors") == "0",
        "sarif": {result["level"] for result in run["results"]} == {"note"},
        "github": all(line.startswith("::notice") for line in github.render([trace])),
        "mcp": "gate.allow" in brief(trace) and "Another try" not in brief(trace),
        "markdown": "gate.allow" in comment_on(trace),
    }
    assert gates == dict.fromkeys(gates, passes)


def test_a_comment_puts_findings_first_and_folds_long_lists():
    proofs = [PROOF | {"id": f"test_new_{n}"} for n in range(44)]
    losses = [LOSS | {"id": f"test_old_{n}"} for n in range(9)]
    comment = comment_on(finished(*proofs, *losses, review={"findings": [finding()]}))
    assert comment.index("divide by zero") < comment.index("**Test**") < comment.index("test_new_0")
    folded = "".join(re.findall("<details>.*?</details>", comment, re.S))
    assert (folded.count("test_new_"), folded.count("test_old_")) == (44, 4)


@pytest.mark.parametrize(
    "before", ["a + b", "x = `a` + b", "`${a} and ${b}`", "a || b", "doc = '``x``'", "@evil in words"]
)
def test_quoted_code_reads_back_whole(before):
    note = {"kind": "survivor", "message": f"No test notices when `{before}` becomes `not x`."}
    log = "```python\nprint(1)\n```"
    comment = comment_on(finished(LOSS | {"message": log}, attention=[note]))
    blocks = MarkdownIt("commonmark").enable("table").parse(comment)
    spans = [t.content for block in blocks for t in block.children or () if t.type == "code_inline"]
    assert spans[spans.index("survivor") :][1:3] == [before, "not x"]
    assert [block.content for block in blocks if block.type == "fence"] == [log + "\n"]
