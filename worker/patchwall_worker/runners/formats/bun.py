"""Bun's JUnit report, as the events that the other JavaScript runners send."""

import posixpath
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from patchwall_worker.runners.formats import read_xml
from patchwall_worker.runners.formats.junit import case_result

_UNHANDLED = "# Unhandled error between tests"
_MOST_GROUPS = 100


def bun_events(xml: str, folder: str, output: str) -> Iterator[dict[str, Any]]:
    """Releases before 1.3 leave an error outside the tests out of the report, so `output` has to show it."""
    for suite in read_xml(xml.encode(errors="replace")):
        file = posixpath.normpath(posixpath.join(folder, suite.get("file") or suite.get("name", "")))
        cases = list(_cases(suite, []))
        for names, case in cases:
            result = case_result(case)
            if names[-1] in ("(unnamed)", "(unhandled error)") and result.status == "failed":
                yield {"file": file, "outside" if len(cases) > 1 else "unloaded": result.message}
            else:
                yield {"file": file, "names": names, "result": result.status, "message": result.message}
    if _UNHANDLED in output and "(unhandled error)" not in xml:
        yield {"outside": output[output.index(_UNHANDLED) :]}
    yield {"done": True}


def _cases(suite: Element, above: list[str]) -> Iterator[tuple[list[str], Element]]:
    for inner in suite:
        if inner.tag == "testcase":
            yield [*above, inner.get("name", "")], inner
        elif len(above) < _MOST_GROUPS:
            yield from _cases(inner, [*above, inner.get("name", "")])
