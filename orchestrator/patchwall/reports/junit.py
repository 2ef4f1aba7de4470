"""JUnit XML: a suite for each patch, with a case for its verdict and one for each test that matters."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from patchwall.reports.remarks import failure_log, results_of
from patchwall_core.judging.objections import objection
from patchwall_core.summary import advice, headline, outcome_of, totals
from patchwall_core.text import bounded, inert, one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord


def render(traces: Iterable[Trace]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="Patchwall">\n'
    for trace in traces:
        indent(suite := _suite(trace))
        yield tostring(suite, encoding="unicode") + "\n"
    yield "</testsuites>\n"


def _suite(trace: Trace) -> Element:
    name, seconds = one_line(trace.name), f"{trace.spent.seconds:.3f}"
    suite = Element("testsuite", name=name, time=seconds)
    properties = SubElement(suite, "properties")
    for key, value in (("trace", trace.id), ("outcome", outcome_of(trace))):
        SubElement(properties, "property", name=key, value=one_line(value))
    _judge_patch(SubElement(suite, "testcase", classname=name, name="verdict", time=seconds), trace)
    for test in trace.tests:
        case = SubElement(suite, "testcase", classname=name, name=one_line(test.id, 1000))
        _judge_test(case, test, trace.passes_gate)
    suite.set("tests", str(1 + len(trace.tests)))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def _judge_patch(case: Element, trace: Trace) -> None:
    if not (verdict := trace.verdict):
        _mark(case, "error", trace.state, "The patch has no verdict yet.")
    elif not trace.passes_gate:
        tag = "failure" if verdict.outcome in ("rejected", "unproven") else "error"
        _mark(case, tag, verdict.reason, headline(trace), f"{advice(trace)}\n{failure_log(trace)}")
    chosen = f"\n{trace.selection.sentence}" if trace.selection else ""
    SubElement(case, "system-out").text = _text(f"{headline(trace)}\n{totals(trace)}{chosen}")


def _judge_test(case: Element, test: TestRecord, passes_gate: bool) -> None:
    if (reason := objection(test)) and not passes_gate:
        _mark(case, "failure", reason, results_of(test), test.message)
    elif reason or test.patched != "passed":  # allowed, or not the patch's fault, as when the base fails too
        SubElement(case, "skipped", message=results_of(test))


def _mark(case: Element, tag: str, kind: str, message: str, detail: str = "") -> None:
    SubElement(case, tag, type=one_line(kind), message=one_line(message, 2000)).text = _text(detail)


def _text(text: str) -> str:
    # GitLab and Jenkins publish the file that this marker names.
    return inert(bounded(text.strip(), 8000)).replace("[[ATTACHMENT|", "[\\x5bATTACHMENT|")
