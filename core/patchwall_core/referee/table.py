"""The classes of failure, and what each one permits."""

from dataclasses import dataclass, replace
from typing import Literal

from patchwall_core.config_model import RefereeConfig
from patchwall_core.trace.rulings import Ruling


@dataclass(frozen=True)
class Row:
    decision: Literal["stop", "once", "allow"]
    reason: str
    patterns: tuple[str, ...] = ()
    retries: int = 2
    needs_change: bool = False


def _stop(reason: str, *patterns: str) -> Row:
    return Row("stop", reason, patterns)


def _once(reason: str, *patterns: str) -> Row:
    return Row("once", reason, patterns)


def _allow(reason: str, *patterns: str, retries: int = 2) -> Row:
    return Row("allow", reason, patterns, retries)


def _allow_if_changed(reason: str, *patterns: str, retries: int = 2) -> Row:
    return Row("allow", reason, patterns, retries, needs_change=True)


# A log takes the first class that matches, so causes stand before their symptoms.
BUILT_IN = {
    "quota": _stop(
        "the account has no credit left",
        r"insufficient_quota|credit.balance|exceeded your current quota|budget (has been )?exceeded",
    ),
    "rate_limited": _allow(
        "the limit lifts after the wait",
        r"too many requests|rate limit(ed| exceeded| reached)|rate_limit_e",
        retries=5,
    ),
    "context_overflow": _once(
        "a shorter prompt may fit",
        r"context (length|size|window)|context_length_exceeded|exceed_context_size",
        r"(prompt|input) is too long|too many (input )?tokens",
    ),
    "lock": _stop(
        "something else holds a lock, and no edit frees it",
        r"could not (get|acquire|obtain) (the )?lock|unable to (lock|acquire .{0,40}lock)",
        r"(database|file|table) is locked|\.lock'?: file exists|waiting for (file )?lock",
        r"text file busy|resource busy|being used by another process|address already in use",
    ),
    "network": _allow(
        "the network may have recovered",
        r"connection (refused|reset|timed out|aborted)|network is unreachable|no route to host",
        r"temporary failure (in name resolution|resolving)|could not resolve host|read timed out",
        r"name or service not known|\bE(CONNRESET|CONNREFUSED|TIMEDOUT|AI_AGAIN)\b",
        r"502 bad gateway|503 service|504 gateway",
    ),
    "tool_mismatch": _stop(
        "the tools do not fit the project, and no edit of the code changes them",
        r"command not found|^\S*sh: \d+: \S+: not found|exec format error|GLIBC(XX)?_[\d.]+' not found",
        r"requires (a different )?(python|rustc|go|node)\b|cmake \S+ or higher is required",
        r"unrecognized (command.line option|arguments)|unsupported (engine|class file)",
    ),
    "wrong_file": _stop(
        "the edit is aimed at the wrong file or the wrong version of it",
        r"patch does not apply|can't find file to patch|does not exist in index|hunk #\d+ failed",
    ),
    "missing_input": _stop(
        "an input is missing, and trying again does not supply it",
        r"no such file or directory|no module named|cannot find module|no matching distribution",
        r"no rule to make target|could not find a package|environment variable .{0,60}not set",
    ),
    "partial_write": _once(
        "the output was cut short, and may arrive whole",
        r"unexpected end of (archive|stream|json input)|file (is )?truncated|incomplete ?read",
        r"short (read|write)|corrupt patch at line|hash sum mismatch",
    ),
    "flake": _once(
        "one local rerun tells a flake from a fault",
        r"\b(is|was|marked( as)?|known|\d+) flaky\b|\[flaky\]|passed on (retry|rerun)",
    ),
    "new_compiler_fact": _allow_if_changed(
        "a fresh compiler or test error is something to work from",
        r"\berror( ?\[?[A-Z]+\d+\]?)?: |\w(Error|Exception)(:|$)|undefined (reference|symbol)|: undefined: ",
        r"^\s*(--- )?FAIL(ED)?\b|\[  FAILED  \]|\*\*\*Failed|^not ok |panicked at|assertion .{0,200}failed",
    ),
    "hidden_check": _allow_if_changed("a different edit may pass the hidden check"),
    "no_evidence": _allow_if_changed("a test that fails without the patch would prove it"),
    "unusable_reply": _allow_if_changed("the model can be told what was wrong with its reply"),
    "generation_round": _allow_if_changed("there is something new to write a test for", retries=100),
    "lost_worker": _allow("the work was lost, not failed", retries=3),
    "unsupported_parameter": _once("the server names the parameter that it does not take"),
    "timeout": _stop("the same call would take as long again"),
    "truncated": _stop("the same cap would cut the reply again"),
    "empty_reply": _stop("the same prompt gives the model nothing new"),
    "content_filter": _stop("the filter would refuse the same text again"),
    "refused": _stop("the server would refuse the same request again"),
    "tampering": _stop("the patch hid a failure, so a person has to look"),
    "needs_person": _stop("only a person can accept or clarify this"),
    "out_of_tokens": _stop("the token budget is spent"),
}


def table(config: RefereeConfig | None = None) -> dict[str, Row]:
    rows = dict(BUILT_IN)
    for name, row in (config.classes if config else {}).items():
        old = rows.get(name) or _stop("the configured table says so")
        given = row.model_dump(exclude_none=True)
        given["patterns"] += old.patterns
        if row.decision not in (None, old.decision):
            given.setdefault("reason", "the configured table says so")
        rows[name] = replace(old, **given)
    return rows


def rule(
    failure_class: str,
    *,
    attempts: int,
    changed: bool = False,
    subject: str = "",
    config: RefereeConfig | None = None,
    limit: int | None = None,
    fingerprint: str | None = None,
) -> Ruling:
    """`attempts` counts the retries already made. `limit` stands in for the row's most retries."""
    row = table(config).get(failure_class) or _stop("a failure of unknown cause gives nothing to work from")
    most = 1 if row.decision == "once" else row.retries if limit is None else limit
    decision, reason = row.decision, row.reason
    if decision != "stop" and attempts >= most:
        decision, reason = (
            "stop",
            f"{failure_class} allows {most} {'retry' if most == 1 else 'retries'} at most",
        )
    elif decision != "stop" and row.needs_change and not changed:
        decision, reason = "stop", "the evidence has not changed since the last try"
    return Ruling(
        subject=subject,
        failure_class=failure_class,
        decision=decision,
        reason=reason,
        attempts=attempts,
        fingerprint=fingerprint,
    )
