import csv
import io
import json
from xml.etree import ElementTree

import jsonschema
import pytest

from patchwall.cli.display import print_batch
from patchwall.reports import github, junit, markdown, sarif, spreadsheet
from tests.support.fetched import sarif_schema
from tests.support.traces import LOSS, PROOF, filled_with, finding, finished

BROKEN = {"name": "build", "status": "error", "reason": "sandbox_lost", "summary": "It died."}
NOTE = {"kind": "uncovered", "message": "No test runs this line.", "path": "src/my app.py", "line": 4}


@pytest.fixture(scope="module")
def traces():
    return [
        finished(PROOF, name="good", attention=[NOTE], review={"findings": [finding(status="escalated")]}),
        finished(LOSS, LOSS | {"id": "red", "base": "failed"}, name="bad"),
        finished(name="untested"),
        finished(name="lost", stages=[BROKEN]),
        finished(name="open").model_copy(update={"verdict": None, "state": "running"}),
    ]


def text_of(form, traces):
    return "".join(form.render(iter(traces)))


def test_a_comment_says_what_failed_where_and_what_to_do(traces):
    comment = text_of(markdown, traces[1:2])
    assert comment.startswith("### Patchwall: rejected · `bad`\n")
    for fact in (
        "`test_old`: passed on the base, failed with",
        "tests/test_app.py:7",
        "assert 1 == 2",
        "Mend",
    ):
        assert fact in comment
    assert "`red" not in comment


def test_a_comment_on_a_large_batch_is_bounded_and_keeps_the_failures():
    long = [LOSS | {"id": f"t{n}", "message": "語" * 9000} for n in range(30)]
    batch = [finished(PROOF)] * 200 + [finished(*long, name="the bad one")] * 10
    comment = text_of(markdown, batch)
    assert comment.startswith("## Patchwall: 210 patches, 200 verified, 10 rejected\n")
    assert comment.count("| `the bad one` | rejected |") == 10
    assert markdown.MAX_BYTES * 0.8 < len(comment.encode()) <= markdown.MAX_BYTES
    assert comment.count("```") % 2 == 0
    assert comment.count("<details>") == comment.count("</details>") > 0
    assert "The rest does not fit" in comment


def test_sarif_puts_each_result_on_its_line(traces):
    [run] = json.loads(text_of(sarif, traces))["runs"]
    places = (result["locations"][0]["physicalLocation"] for result in run["results"])
    assert [
        (result["ruleId"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"])
        for result, place in zip(run["results"], places, strict=True)
    ] == [
        ("finding", "warning", "app.py", 3),
        ("uncovered", "note", "src/my%20app.py", 4),
        ("regression", "error", "app.py", 1),
        ("regression", "error", "tests/test_app.py", 7),
        ("no_evidence", "warning", "app.py", 1),
        ("sandbox_lost", "error", "app.py", 1),
    ]
    assert {rule["id"] for rule in run["tool"]["driver"]["rules"]} == {r["ruleId"] for r in run["results"]}
    assert [invocation["executionSuccessful"] for invocation in run["invocations"]] == [False]


@pytest.mark.slow
def test_sarif_meets_its_schema(traces):
    schema = sarif_schema()
    assert "Version 2.1.0" in schema["title"]
    for chosen in (traces, [finished(PROOF)], filled_with("a b\n[c](d) {0} é"), traces[:1]):
        jsonschema.validate(log := json.loads(text_of(sarif, chosen)), schema)
    log["runs"][0]["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_junit_passes_only_a_verified_patch_and_tells_our_errors_from_its_failures(traces):
    suites = ElementTree.fromstring(text_of(junit, traces))
    assert [[s.get(key) for key in ("name", "tests", "failures", "errors", "skipped")] for s in suites] == [
        ["good", "2", "0", "0", "0"],
        ["bad", "3", "2", "0", "1"],
        ["untested", "1", "1", "0", "0"],
        ["lost", "1", "0", "1", "0"],
        ["open", "1", "0", "1", "0"],
    ]
    assert suites.find(".//testcase[@name='test_old']/failure").text == "assert 1 == 2"


def test_csv_has_a_row_for_each_patch(traces):
    rows = list(csv.DictReader(io.StringIO(text_of(spreadsheet, traces))))
    assert [(row["name"], row["outcome"], row["reason"], row["added"]) for row in rows] == [
        ("good", "verified", "fail_to_pass", "2"),
        ("bad", "rejected", "regression", "2"),
        ("untested", "unproven", "no_evidence", "2"),
        ("lost", "error", "sandbox_lost", "2"),
        ("open", "running", "", "2"),
    ]


def test_annotations_name_the_file_and_stop_where_github_would(traces):
    assert text_of(github, traces[1:2]).splitlines()[1] == (
        "::error title=Patchwall%3A regression,file=tests/test_app.py,line=7"
        "::test_old: passed on the base, failed with the patch.%0Aassert 1 == 2"
    )
    assert len(text_of(github, traces[1:2] * 40).splitlines()) == 10


@pytest.mark.parametrize("path", ["/etc/hosts", "../outside.py", "//host/share", "file:///a"])
def test_no_report_points_outside_the_repository(path):
    outside = [finished(LOSS | {"path": path})]
    assert "file=" not in text_of(github, outside)
    assert text_of(sarif, outside).count('"uri": "app.py"') == 2


def test_a_compilers_words_do_not_run_into_the_advice():
    failed = {"name": "build", "status": "failed", "reason": "build_failed"}
    trace = finished(stages=[failed | {"summary": "It fails: '(' was never closed", "advice": "Mend it."}])
    assert "never closed. Mend it." in text_of(github, [trace])


def test_patches_in_a_deep_folder_keep_their_own_names(capsys):
    deep = [finished(name=f"{'/folder' * 20}/{name}.diff") for name in ("one", "two")]
    print_batch(deep)
    for table in (text_of(markdown, deep), capsys.readouterr().out.partition("Verdict")[2]):
        assert "/folder/one.diff" in table
        assert "/folder/two.diff" in table
