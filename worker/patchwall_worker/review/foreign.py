"""Another tool's findings, read forgivingly and handed back with their own keys."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from patchwall_core.config_review import ReviewConfig
from patchwall_core.errors import UsageError
from patchwall_core.trace.review import Finding, Severity
from patchwall_worker.review.anchor import Anchor, capped, rejected
from patchwall_worker.review.pages import Page
from patchwall_worker.review.votes import tally

MAX_FINDINGS = 10_000

_KEYS = {
    "file": "file path filename filepath relevantfile",
    "line": "line linenumber lineno startline linestart lines row",
    "claim": "claim message description title body comment summary",
    "evidence": "evidence quote snippet codesnippet excerpt code",
    "lens": "lens reviewer tool",
    "severity": "severity level priority",
}
_SEVERITIES: dict[Severity, str] = {
    "critical": "critical blocker",
    "high": "high error major",
    "low": "low minor info note nit",
}
_FENCED = re.compile(r"^```\w*[ \t\r]*\n(.*?)^```", re.DOTALL | re.MULTILINE)
_LINE = re.compile(r"(?:L|line )?(\d{1,9})(?:\.0+|\s*[-:]\s*L?\d+)?", re.IGNORECASE)
_SHAPE = 'Write {"findings": [{"file": ..., "line": ..., "claim": ..., "evidence": ...}]}.'


def read_findings(text: str, name: str) -> list[Any]:
    """`{"findings": [...]}`, a bare list, or JSON Lines; a model's fence around it is dropped."""
    fenced = _FENCED.search(text)
    try:
        documents = _documents(fenced[1] if fenced else text)
    except (ValueError, RecursionError) as invalid:
        raise UsageError(f"{name} is not JSON: {invalid}. {_SHAPE}") from None
    findings = []
    for document in documents or [None]:
        fields = _fields(document) if isinstance(document, dict) else {"findings": document}
        listed = fields.get("findings", [document] if _value(fields, "file") else None)
        if not isinstance(listed, list):
            raise UsageError(f"{name} holds no list of findings. {_SHAPE}")
        findings += listed
    if len(findings) > MAX_FINDINGS:
        raise UsageError(
            f"{name} holds {len(findings):,} findings, and the limit is {MAX_FINDINGS:,}. Split it."
        )
    return findings


def _documents(text: str) -> list[Any]:
    decoder = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
    documents, at, content = [], 0, re.compile(r"\S")
    while following := content.search(text, at):
        document, at = decoder.raw_decode(text, following.start())
        documents.append(document)
    return documents


def judge(
    items: Sequence[Any], pages: Sequence[Page], config: ReviewConfig, outputs: Sequence[str] = ()
) -> dict[str, Any]:
    anchor = Anchor(pages, config, outputs)
    checked = [_checked(anchor, str(index), item) for index, item in enumerate(items)]
    survivors = capped(tally([f for f in checked if f.status != "rejected"]), config.per_file)
    final = {finding.id: finding for finding in (*checked, *survivors)}
    reported = [_reported(item, final[str(index)]) for index, item in enumerate(items)]
    refused = [item for item in reported if "reject_reason" in item]
    return {
        "accepted": [item for item in reported if "reject_reason" not in item],
        "rejected": refused,
        "reject_ratio": len(refused) / len(items) if items else 0.0,
    }


def _fields(item: Any) -> dict[str, Any]:
    """Keys without case or separators. Those of a `location` object count as the finding's own."""
    if not isinstance(item, dict):
        return {}
    location = item.get("location")
    merged = location | item if isinstance(location, dict) else item
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in merged.items()}


def _value(fields: Mapping[str, Any], name: str) -> str:
    value = next((fields[key] for key in _KEYS[name].split() if fields.get(key) not in (None, "", [])), "")
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def _checked(anchor: Anchor, key: str, item: Any) -> Finding:
    fields = _fields(item)
    file, line = _value(fields, "file"), _value(fields, "line").partition("\n")[0].strip()
    if not line and (joined := re.fullmatch(r"(.+?):(\d+)(?:[-:]\d+)?", file)):
        file, line = joined.groups()
    number, level = _LINE.fullmatch(line), _value(fields, "severity").strip().lower()
    finding = Finding(
        id=key,
        lens=_value(fields, "lens"),
        file=file,
        line=int(number[1]) if number else 0,
        severity=next(
            (severity for severity, words in _SEVERITIES.items() if level in words.split()), "medium"
        ),
        claim=_value(fields, "claim"),
        evidence=_value(fields, "evidence"),
        confidence=0,
    )
    if not (file and number):
        return rejected(finding, "malformed", "A finding needs a file and a line number.")
    return anchor.check(finding)


def _reported(item: Any, finding: Finding) -> dict[str, Any]:
    own = item if isinstance(item, dict) else {"finding": item}
    own = {key: value for key, value in own.items() if key not in ("reject_reason", "reject_detail")}
    if finding.status == "rejected":
        return own | {"reject_reason": finding.reject_reason, "reject_detail": finding.reject_detail}
    corrected = {} if finding.corrected_from is None else {"corrected_from": finding.corrected_from}
    return own | {"file": finding.file, "line": finding.line} | corrected
