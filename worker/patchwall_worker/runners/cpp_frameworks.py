"""How GoogleTest and Catch2 programs list, select and report their cases."""

import re
from collections.abc import Sequence
from typing import Protocol
from xml.etree.ElementTree import Element

from patchwall_core.results import OUTSIDE, TestResult
from patchwall_worker.runners.formats import merge, read_xml, short_message
from patchwall_worker.runners.formats.junit import read_junit
from patchwall_worker.sandbox.protocol import REPORT


class Framework(Protocol):
    listings: tuple[tuple[str, ...], ...]
    """Arguments that list the cases, for each version of the framework."""

    def canary_id(self, word: str) -> str: ...

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]] | None:
        """Those that select cases, and the others. None if they cannot be told apart."""

    def read_listing(self, text: str) -> list[str]: ...

    def running(self, cases: Sequence[str]) -> list[str]: ...

    def read_report(self, report: bytes) -> dict[str, TestResult]: ...


class GoogleTest:
    listings: tuple[tuple[str, ...], ...] = (("--gtest_list_tests",),)

    def canary_id(self, word: str) -> str:
        return f"{word}.{word}"

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]]:
        filters = [word for word in arguments if word.startswith("--gtest_filter=")]
        return filters, [word for word in arguments if word not in filters]

    def read_listing(self, text: str) -> list[str]:
        suite, cases = "", []
        for line in text.splitlines():
            name = line.partition("  #")[0]
            if re.fullmatch(r"\S+\.", name):
                suite = name
            elif suite and re.fullmatch(r"  \S+", name):
                cases.append(suite + name.strip())
        return cases

    def running(self, cases: Sequence[str]) -> list[str]:
        return [f"--gtest_filter={':'.join(cases)}", f"--gtest_output=xml:{REPORT}"]

    def read_report(self, report: bytes) -> dict[str, TestResult]:
        results = read_junit(report, _googletest_id)
        return {test_id: _with_values_first(result) for test_id, result in results.items()}


def _googletest_id(case: Element) -> str:
    """A failure outside any case, as in SetUpTestSuite, has no name."""
    return f"{case.get('classname', '')}.{name}" if (name := case.get("name")) else OUTSIDE


def _with_values_first(result: TestResult) -> TestResult:
    """GoogleTest's first line is only a place, and the values follow on lines of their own."""
    place, _, rest = result.message.partition("\n")
    if result.status != "failed" or not rest:
        return result
    return TestResult(
        status="failed", message=short_message(f"{' '.join(rest.split())[:300]}\n{place}\n{rest}")
    )


class Catch2:
    listings: tuple[tuple[str, ...], ...] = (
        ("--list-test-names-only",),
        ("--list-tests", "--verbosity", "quiet"),
    )

    def canary_id(self, word: str) -> str:
        return word

    def split(self, arguments: Sequence[str]) -> tuple[list[str], list[str]] | None:
        return None if any(word.startswith("-") for word in arguments) else (list(arguments), [])

    def read_listing(self, text: str) -> list[str]:
        return [line[1:-1] if line.startswith('"#') else line for line in text.splitlines() if line.strip()]

    def running(self, cases: Sequence[str]) -> list[str]:
        escaped = (re.sub(r'[\\,\[\]"]|^[~-]', r"\\\g<0>", case) for case in cases)
        return [",".join(escaped), "--reporter", "xml", "--out", REPORT]

    def read_report(self, report: bytes) -> dict[str, TestResult]:
        results: dict[str, TestResult] = {}
        for case in read_xml(report).iter("TestCase"):
            if (overall := case.find("OverallResult")) is None:
                continue
            if overall.get("success") != "true":
                result = TestResult(status="failed", message=short_message(_catch_message(case)))
            else:
                result = TestResult(status="passed" if overall.get("skips", "0") == "0" else "skipped")
            merge(results, {case.get("name", ""): result})
        return results


def _catch_message(case: Element) -> str:
    lines = []
    for element in case.iter():
        place = f"{element.get('filename')}:{element.get('line')}"
        if element.tag == "Expression" and element.get("success") == "false":
            original, expanded = (element.findtext(tag, "").strip() for tag in ("Original", "Expanded"))
            lines.append(f"{element.get('type')}({original}) failed with {expanded} at {place}")
        elif element.tag in ("Exception", "FatalErrorCondition", "Failure"):
            lines.insert(0, f"{(element.text or '').strip()} at {place}")
    return "\n".join(lines)


FRAMEWORKS: dict[str, Framework] = {"gtest": GoogleTest(), "catch": Catch2()}
