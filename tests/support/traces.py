"""Finished traces made by hand, whose verdicts the real rules decide."""

import secrets
from datetime import UTC, datetime

from patchwall_core.judging.verdict import decide
from patchwall_core.trace import Trace

PROOF = {"id": "test_new", "origin": "patch", "base": "failed", "patched": "passed", "evidence": "strong"}
LOSS = {
    "id": "test_old",
    "origin": "base",
    "base": "passed",
    "patched": "failed",
    "message": "assert 1 == 2",
    "path": "tests/test_app.py",
    "line": 7,
}
INPUTS = {
    "repo": "app",
    "base_commit": "1" * 40,
    "base_tree": "2" * 40,
    "patch_sha256": "3" * 64,
    "patch_bytes": 100,
    "config_sha256": "4" * 64,
}


def finished(*tests, inputs=None, **fields):
    usual = {
        "id": secrets.token_hex(8),
        "state": "done",
        "submitted_at": datetime(2026, 3, 2, tzinfo=UTC),
        "stages": [{"name": "build", "status": "passed"}, {"name": "verify", "status": "passed"}],
        "change": {"files": [{"path": "app.py", "status": "modified", "added": 2, "removed": 1}]},
    }
    trace = Trace.model_validate(usual | {"tests": tests, "inputs": INPUTS | (inputs or {})} | fields)
    return trace.model_copy(update={"verdict": decide(trace)})


def finding(**fields):
    usual = {"id": "f1", "lens": "security", "file": "app.py", "line": 3, "severity": "high", "confidence": 1}
    return usual | {"claim": "It may divide by zero", "evidence": "1 / n"} | fields


def filled_with(text):
    """Traces with `text` wherever a patch, a log or a model has a say."""
    rewritten = {"patched": "passed", "guard": "failed", "old_source": text, "new_source": text + "2"}
    common = {
        "name": text,
        "batch": text,
        "labels": {"agent": text, text: text},
        "inputs": {"repo": text, "claim": text},
        "change": {"files": [{"path": text or "a", "status": "added"}], "repairs": [text]},
        "attention": [{"kind": "trick", "message": text, "path": text, "line": 0}],
        "runs": [{"name": "submitted", "tree": "5", "status": "completed", "log": text}],
        "review": {"findings": [finding(file=text, claim=text, evidence=text, lens=text)]},
    }
    failed = {"name": "build", "status": "failed", "reason": "build_failed"}
    named = {"id": text, "message": text, "path": text}
    return [
        finished(LOSS | named, PROOF | named, **common),
        finished(LOSS | named | rewritten, **common),
        finished(stages=[failed | {"summary": text, "advice": text, "log": text}], **common),
    ]
