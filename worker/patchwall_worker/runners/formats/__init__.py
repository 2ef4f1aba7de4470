"""Readers for the machine formats of test runners. Every report is untrusted."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

import webencodings

from patchwall_core.results import TestResult
from patchwall_core.text import bounded

MAX_REPORT_BYTES = 64 * 2**20
_MESSAGE_CHARACTERS = 1900
_WORST_LAST = ("skipped", "passed", "flaky", "missing", "failed", "error")
# Runners copy a test's output into their XML, colour codes included.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1?[0-8bcefBCEF]|0*27);")
_DOCTYPE = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE", re.DOTALL)


class BadReport(ValueError):
    """The report is cut short or not in its format."""


def short_message(text: str) -> str:
    return bounded(text.strip(), _MESSAGE_CHARACTERS)


def merge(results: dict[str, TestResult], more: Mapping[str, TestResult]) -> None:
    """Add results. An id that is reported twice keeps the worse one."""
    for test_id, result in more.items():
        known = results.get(test_id)
        if known is None or _WORST_LAST.index(result.status) > _WORST_LAST.index(known.status):
            results[test_id] = result


def decode(report: bytes) -> str:
    if len(report) > MAX_REPORT_BYTES:
        raise BadReport(f"it is larger than {MAX_REPORT_BYTES >> 20} MB")
    text: str = webencodings.decode(report, "utf-8")[0]
    return text


def read_xml(report: bytes) -> ElementTree.Element:
    text = _NOT_XML.sub("", decode(report)).strip()
    if _DOCTYPE.match(text):
        raise BadReport("it has a DOCTYPE, whose entities could fill the memory")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise BadReport(f"it is not XML ({error})") from error
