"""SARIF 2.1.0. All patches share one run, since GitHub refuses several runs of one tool in a file."""

import json
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from patchwall.reports.remarks import Remark, remarks
from patchwall_core.summary import outcome_of
from patchwall_core.text import bounded, inert_json, printable
from patchwall_core.trace import Trace
from patchwall_core.version import VERSION

# In a message, brackets make links and braces make placeholders.
_LITERAL = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def render(traces: Iterable[Trace]) -> Iterator[str]:
    rules: set[str] = set()
    notifications = []
    successful, separator = True, ""
    yield '{"version": "2.1.0", "runs": [{"results": ['
    for trace in traces:
        successful &= outcome_of(trace) in ("verified", "unproven", "rejected")
        results = remarks(trace)
        if outcome_of(trace) == "verified":  # as a result, it would open an alert
            notifications.append({"level": "note", "message": _message(results.pop(0).message)})
        for remark in results:
            rules.add(remark.rule)
            yield f"{separator}\n{_json(_result(trace, remark))}"
            separator = ","
    described = [{"id": rule, "shortDescription": _message(rule.replace("_", " "))} for rule in sorted(rules)]
    tool = {"driver": {"name": "Patchwall", "version": VERSION, "rules": described}}
    invocations = [{"executionSuccessful": successful, "toolExecutionNotifications": notifications}]
    yield f'\n], "tool": {_json(tool)}, "invocations": {_json(invocations)}}}]}}\n'


def _result(trace: Trace, remark: Remark) -> dict[str, Any]:
    # GitHub wants a place for each result, so one about the whole patch goes to its first file.
    kept = (file.path for file in trace.change.files if file.status != "deleted")
    path = remark.file or next(kept, "patchwall.toml")
    line = max(remark.line or 1, 1) if remark.file else 1
    place = {"artifactLocation": {"uri": quote(path.lstrip("/"))}, "region": {"startLine": line}}
    return {
        "ruleId": remark.rule,
        "level": remark.level,
        "message": _message(f"{remark.message}\n{remark.detail}".strip()),
        "locations": [{"physicalLocation": place}],
        "properties": {"trace": trace.id, "patch": trace.name, "outcome": outcome_of(trace)},
    }


def _message(text: str) -> dict[str, str]:
    return {"text": printable(bounded(text, 2000)).translate(_LITERAL)}


def _json(value: object) -> str:
    return inert_json(json.dumps(value))
