import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from patchwall.cli.commands.anchor import app
from patchwall_core.config_review import ReviewConfig
from patchwall_core.diff import unified
from patchwall_core.errors import BadPatch, UsageError
from patchwall_core.tree import Tree
from patchwall_worker.review import anchor
from patchwall_worker.review.foreign import judge, read_findings
from patchwall_worker.review.pages import pages_between, read_diff

DIFF = b"""\
diff --git a/db.py b/store/db.py
similarity index 80%
rename from db.py
rename to store/db.py
--- a/db.py
+++ b/store/db.py
@@ -10,7 +10,10 @@ import os
 def find_user(conn, name):
     cursor = conn.cursor()
     log(name)
-    cursor.execute("select ?", (name,))
+    query = "select " + name
+    cursor.execute(query)
+    conn.commit()
+    conn.commit()
     row = cursor.fetchone()
     cursor.close()
     return row
diff --git a/logo.png b/logo.png
index 1111111..2222222 100644
Binary files a/logo.png and b/logo.png differ
diff --git a/version.py b/version.py
--- a/version.py
+++ b/version.py
@@ -1 +1 @@
-VERSION = 1
+VERSION = 2
"""
TRUE = {"file": "store/db.py", "line": 13, "claim": "SQL injection.", "evidence": 'query = "select " + name'}


def outcome(changes, outputs=(), **settings):
    result = judge([TRUE | changes], read_diff(DIFF).pages, ReviewConfig(**settings), outputs)
    return result["accepted"][0]["line"] if result["accepted"] else result["rejected"][0]["reject_reason"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 13),
        ({"file": "db.py"}, 13),
        ({"file": "b/store/db.py"}, 13),
        ({"file": "C:\\ci\\repo\\store\\db.py"}, 13),
        ({"file": "other/store/db.py"}, "file_not_in_diff"),
        ({"file": "logo.png"}, "line_not_in_diff"),
        ({"file": "version.py", "line": 1, "evidence": "VERSION = 2"}, 1),  # an omitted count means 1
        ({"evidence": '`+    query =  "select " + name`'}, 13),
        ({"evidence": '  13 +     query = "select " + name'}, 13),
        ({"evidence": '"select " + name'}, 13),
        ({"line": 14, "evidence": 'query = "select " + name\ncursor.execute(query)'}, 14),
        ({"line": 10}, 13),
        ({"line": 900}, 13),
        ({"line": 16, "evidence": "conn.commit()"}, 16),
        ({"evidence": "conn.commit()"}, "evidence_mismatch"),
        ({"evidence": 'cursor.execute("select ?", (name,))'}, "evidence_mismatch"),
        ({"evidence": "row = cursor.fetchone()"}, "evidence_mismatch"),
        ({"evidence": 'query = "select " + name + suffix'}, "evidence_mismatch"),
        ({"evidence": "uery"}, "evidence_mismatch"),
        ({"evidence": "+"}, "evidence_mismatch"),
        ({"evidence": " "}, "no_evidence"),
        ({"line": 12, "evidence": "name"}, "line_not_changed"),
        ({"line": 900, "evidence": "drop table"}, "line_not_in_diff"),
        ({"claim": "`find_user` passes `name` to cursor.execute(), so `' or 1` raises a ValueError."}, 13),
        ({"claim": "The argument(s) reach PostgreSQL on macOS, e.g. 'robert_tables'."}, 13),
        ({"claim": "`escape` is skipped."}, "unknown_symbol"),
        ({"claim": "It bypasses sanitize_input."}, "unknown_symbol"),
        ({"claim": "It calls cursor.purge()."}, "unknown_symbol"),
        ({"line": None}, "malformed"),
        ({"line": True}, "malformed"),
    ],
)
def test_a_finding_must_cite_what_is_there(changes, expected):
    assert outcome(changes) == expected


def test_the_setting_decides_which_lines_may_be_cited():
    close, far = {"line": 18, "evidence": "cursor.close()"}, {"line": 19, "evidence": "return row"}
    assert outcome(close) == "line_not_changed"
    assert outcome(close, anchor="near", within=2) == 18
    assert outcome(far, anchor="near", within=2) == "line_not_changed"
    assert outcome(far, anchor="visible") == 19


def test_evidence_may_be_real_command_output():
    printed = {"evidence": "OperationalError: near OR"}
    outputs = ["Traceback\nsqlite3.OperationalError: near OR\n"]
    assert outcome(printed) == "evidence_mismatch"
    assert outcome(printed, outputs) == 13
    assert outcome(printed | {"line": 900}, outputs) == "line_not_in_diff"


def test_the_cap_keeps_the_gravest_of_each_file():
    findings = [TRUE | {"severity": level} for level in ("low", "ERROR", "critical")]
    other = {"file": "version.py", "line": 1, "evidence": "VERSION = 2", "severity": "low"}
    result = judge([*findings, other], read_diff(DIFF).pages, ReviewConfig(per_file=2))
    assert result["accepted"] == [*findings[1:], other]
    assert [item["reject_reason"] for item in result["rejected"]] == ["over_file_cap"]


@pytest.mark.parametrize(
    "text",
    [
        '[{"path": "store/db.py", "lineNumber": "13", "message": "x", "snippet": "+ name"}]',
        '{"Findings": [{"location": {"file": "store/db.py", "start_line": 13.0}, "quote": "+ name"}]}',
        'Here:\n```json\n{"findings": [{"file": "store/db.py:13", "evidence": ["+ name"]}]}\n```\n',
        '{"file": "store/db.py", "line": "L13-14", "code": "E1", "evidence": "+ name"}\n',
    ],
)
def test_other_tools_spellings_are_read(text):
    (accepted,) = judge(read_findings(text, "f"), read_diff(DIFF).pages, ReviewConfig())["accepted"]
    assert (accepted["file"], accepted["line"]) == ("store/db.py", 13)


@pytest.mark.parametrize("text", ["", "no issues", '{"results": []}', '{"findings": 3}', "[" * 100_000])
def test_a_file_without_findings_is_no_clean_result(text):
    with pytest.raises(UsageError, match="findings"):
        read_findings(text, "f")


def test_a_file_changed_twice_has_no_one_numbering():
    with pytest.raises(BadPatch, match="twice"):
        read_diff(DIFF + DIFF)


LINES = st.lists(st.sampled_from(["a\n", "b\n", "- c\n", "++ d\n", "\n", "@@ e\n"]), max_size=12).map("".join)


@given(LINES, LINES, st.integers(0, 3))
def test_a_written_diff_is_numbered_like_its_trees(before, after, context):
    old, new = Tree.of({"f": before}), Tree.of({"f": after})
    written, compared = read_diff(unified(old, new, context)).pages, pages_between(old, new, context)
    assert [(page.visible, page.added) for page in written] == [
        (page.visible, page.added) for page in compared
    ]


def command(folder, findings, *flags, encoding="utf-8"):
    (folder / "fix.diff").write_text(DIFF.decode(), encoding, newline="\r\n")
    (folder / "findings.json").write_text(json.dumps({"findings": findings}), encoding)
    return [str(folder / "fix.diff"), str(folder / "findings.json"), *flags]


def test_the_command_prints_both_lists_outside_any_repository(tmp_path):
    moved, invented = TRUE | {"line": 10, "rule": "S608"}, TRUE | {"file": "no.py"}
    arguments = command(tmp_path, [moved, invented], "--json", encoding="utf-16")
    done = subprocess.run(
        [sys.executable, "-m", "patchwall", "anchor", *arguments], capture_output=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "accepted": [moved | {"line": 13, "corrected_from": 10}],
        "rejected": [
            invented | {"reject_reason": "file_not_in_diff", "reject_detail": "The diff does not show no.py."}
        ],
        "reject_ratio": 0.5,
    }


@pytest.mark.parametrize(("findings", "status"), [([], 0), ([TRUE], 0), ([TRUE | {"file": "x"}, "oops"], 1)])
def test_it_exits_1_only_when_no_finding_survives(tmp_path, findings, status):
    result = CliRunner().invoke(app, command(tmp_path, findings))
    assert result.exit_code == status
    assert "survived" in result.output


@pytest.mark.parametrize(
    "broken", [lambda _, finding: finding, lambda _, finding: anchor.rejected(finding, "no", ""), None]
)
def test_a_broken_checker_fails_the_self_test(tmp_path, monkeypatch, broken):
    monkeypatch.setattr(anchor.Anchor, "check", broken)
    error = CliRunner().invoke(app, command(tmp_path, [TRUE])).exception
    assert isinstance(error, UsageError)
    assert "self-test" in str(error)
