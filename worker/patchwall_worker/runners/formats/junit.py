"""JUnit XML, in the dialects that test runners write."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

from patchwall_core.results import TestResult
from patchwall_core.trace.evidence import TestStatus
from patchwall_worker.runners.formats import BadReport, merge, read_xml, short_message

# A failing "todo" test has both `skipped` and `failure`, and does not fail its run.
_STATUS_BY_TAG: dict[str, TestStatus] = {"skipped": "skipped", "error": "error", "failure": "failed"}


def dotted_id(case: Element) -> str:
    group, name = case.get("classname", ""), case.get("name", "")
    return name if not group or name == group or name.startswith(group + ".") else f"{group}.{name}"


def case_result(case: Element) -> TestResult:
    for tag, status in _STATUS_BY_TAG.items():
        if found := case.findall(tag):
            return TestResult(status=status, message=short_message("\n".join(map(_message, found))))
    if case.get("status") in ("notrun", "disabled", "skipped") or case.get("result") == "skipped":
        return TestResult(status="skipped")
    return TestResult(status="failed" if case.get("status") in ("fail", "failed") else "passed")


def _message(element: Element) -> str:
    summary, detail = element.get("message", "").strip(), (element.text or "").strip()
    text = detail if detail.startswith(summary) else f"{summary}\n{detail}"
    kind = element.get("type", "")
    return f"{kind}: {text}" if kind.endswith("Error") and kind not in text else text


def read_junit(report: bytes, id_of: Callable[[Element], str] = dotted_id) -> dict[str, TestResult]:
    """Every case, at whatever depth. Raises BadReport."""
    root = read_xml(report)
    if root.tag not in ("testsuites", "testsuite", "testcase"):
        raise BadReport(f"its root element is <{root.tag[:40]}>, not <testsuites> or <testsuite>")
    results: dict[str, TestResult] = {}
    for case in root.iter("testcase"):
        merge(results, {id_of(case): case_result(case)})
    return results
