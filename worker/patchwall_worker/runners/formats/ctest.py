"""CTest's list of tests, and its report on those that it runs."""

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from patchwall_core.results import TestResult
from patchwall_worker.runners.formats import BadReport, read_xml, short_message
from patchwall_worker.runners.formats.junit import case_result
from patchwall_worker.runners.tally import json_object, tables
from patchwall_worker.sandbox.protocol import BUILD

_EVENT = re.compile(rb"^(started|returned) (\d{1,3}) (.*)$", re.MULTILINE)
_DECISIVE = re.compile(
    r"(?im)^.*(\berror\b|assert|\bfail(ed|ure)?\b|undefined reference|exception|what\(\)).*$"
)


@dataclass(frozen=True)
class Entry:
    """One add_test."""

    number: int
    name: str
    file: str
    """Empty if CTest cannot find the program."""
    arguments: tuple[str, ...]
    properties: dict[str, Any]

    @property
    def folder(self) -> str:
        return str(self.properties.get("WORKING_DIRECTORY", BUILD))


@dataclass(frozen=True)
class Ending:
    """What cpp_watch.c saw of one program."""

    file: str
    returned: int | None
    """None if its main never returned."""


def read_entries(listing: bytes) -> list[Entry]:
    if not (found := json_object(listing.decode(errors="replace"))):
        raise BadReport("CTest did not list the tests")
    entries = []
    for number, test in enumerate(tables(found.get("tests")), 1):
        file, *arguments = map(
            str, command if isinstance(command := test.get("command"), list) and command else [""]
        )
        properties = {
            str(p.get("name")): p["value"]
            for p in tables(test.get("properties"))
            if p.get("value", False) is not False
        }
        entries.append(
            Entry(
                number, str(test.get("name")), file and posixpath.normpath(file), tuple(arguments), properties
            )
        )
    return entries


def decisive_first(output: str, summary: str = "") -> str:
    line = match[0].strip() if (match := _DECISIVE.search(output[-100_000:])) else summary
    return short_message(output if output.strip().startswith(line) else f"{line}\n{output}")


def read_results(report: bytes) -> dict[str, TestResult]:
    results = {}
    for case in read_xml(report[report.find(b"<?xml") :]).iter("testcase"):
        result = case_result(case)
        if result.status == "failed":
            message = decisive_first(case.findtext("system-out", ""), "The test program failed.")
            result = TestResult(status="failed", message=message)
        elif case.get("status") == "notrun" and not result.message.startswith("SKIP_"):
            result = TestResult(status="error", message=result.message)  # Such as a missing program.
        results[case.get("name", "")] = result
    return results


def read_endings(report: bytes) -> list[Ending]:
    endings: list[Ending] = []
    for event, status, path in _EVENT.findall(report.partition(b"<?xml")[0]):
        file = path.decode(errors="replace")
        if event == b"started":
            endings.append(Ending(file, None))
        elif endings and endings[-1] == Ending(file, None):
            endings[-1] = Ending(file, int(status))
    return endings
