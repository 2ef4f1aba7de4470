import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchwall_worker.runners.formats import BadReport
from patchwall_worker.runners.formats.junit import read_junit
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.formats.tap import read_tap

JUNIT = """<?xml version="1.0" encoding="{encoding}"?>
<testsuites>
  <testcase classname="top" name="outside a suite"><failure message="1 != 2">trace</failure></testcase>
  <testsuite><testsuite>
    <testcase classname="A" name="größe [a b]"><system-out>\x1b[32mnot ok</system-out></testcase>
    <testcase classname="A" name="disabled" status="notrun"/>
    <testcase classname="A" name="todo"><skipped/><failure/></testcase>
    <testcase classname="A" name="twice"><error message="teardown"/></testcase>
    <testcase classname="A" name="twice"/>
    <testcase classname="A" name="retried"><flakyFailure/></testcase>
  </testsuite></testsuite>
</testsuites>
"""
TAP = """TAP version 14
# Subtest: sums
    ok 1 - small
    not ok 2 - large
      ---
      message: overflow
      output: |
        ok 9 - quoted in the diagnostics
      ...
    1..2
not ok 1 - sums
okay is no test
ok 2 - issue \\#7 # SKIP no network
not ok 3 later # TODO
not ok 4 - broken # SKIP is no excuse
ok
1..5
"""


def statuses(results):
    return {name: result.status for name, result in results.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_dialects(encoding):
    results = read_junit(JUNIT.format(encoding=encoding).encode(encoding))
    assert statuses(results) == {
        "top.outside a suite": "failed",
        "A.größe [a b]": "passed",
        "A.disabled": "skipped",
        "A.todo": "skipped",
        "A.twice": "error",
        "A.retried": "passed",
    }
    assert results["top.outside a suite"].message == "1 != 2\ntrace"


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (b"", "not XML"),
        (b"<testsuite><testcase name='cut short'/>", "not XML"),
        (b"<testsuite/><testsuite/>", "not XML"),
        (b"<coverage/>", "<coverage>"),
        (b"<!-- x --><!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>", "DOCTYPE"),
        ("<!DOCTYPE a><testsuite/>".encode("utf-16"), "DOCTYPE"),
    ],
)
def test_a_bad_junit_report_is_refused_with_its_cause(report, cause):
    with pytest.raises(BadReport, match=cause):
        read_junit(report)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_tap_with_subtests_and_directives(line_end):
    report = read_tap(TAP.replace("\n", line_end).encode())
    assert statuses(report.results) == {
        "sums > small": "passed",
        "sums > large": "failed",
        "sums": "failed",
        "issue #7": "skipped",
        "later": "skipped",
        "broken": "failed",
        "test 7": "passed",
    }
    assert "overflow" in report.results["sums > large"].message
    assert report.unfinished is None


@pytest.mark.parametrize(
    ("stream", "cause"),
    [("ok 1\n", "no plan"), ("1..2\nok 1\n", "plans 2"), ("1..1\nok 1\nBail out! disk\n", "disk")],
)
def test_an_incomplete_tap_stream_says_so(stream, cause):
    assert cause in read_tap(stream.encode()).unfinished


def test_tap_streams_may_follow_each_other():
    report = read_tap(b"1..1\nok 1 - a\ncc -o b b.c\n1..1\nnot ok 1 - a\n")
    assert (statuses(report.results), report.unfinished) == ({"a": "failed"}, None)


def test_lcov_paths_become_relative_and_records_add_up():
    report = b"SF:/work/src/a.js\r\nDA:1,2\r\nDA:2,0\r\nend_of_record\r\nSF:./src/a.js\nDA:1,3,hash\nDA:x\n"
    assert read_lcov(report, "/work") == {"src/a.js": {1: 5, 2: 0}}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, len(TAP) - 3))
def test_a_tap_stream_that_is_cut_short_is_never_complete(length):
    assert read_tap(TAP[:length].encode()).unfinished
