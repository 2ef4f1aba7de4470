"""How much of the suite ran, and what the sandbox lacks for the rest."""

import re
from collections import Counter

from patchwall_core.judging.observations import Observations
from patchwall_core.referee import fingerprint
from patchwall_core.results import OUTSIDE, TestResult, TestRun
from patchwall_core.text import counted, one_line
from patchwall_core.trace.evidence import RED, Suite

NO_SERVICE = re.compile(
    r"connection refused|(could not|cannot|can't|unable to|failed to) connect|network is unreachable"
    r"|name resolution|name or service not known|(could not|cannot) (resolve|translate) host|no such host"
    r"|\bE(CONNREFUSED|AI_AGAIN|NOTFOUND|NETUNREACH)\b|max retries exceeded|error 111 connecting"
    r"|ServerSelectionTimeout|while fetching server API|cannot assign requested address",
    re.IGNORECASE,
)
_NO_TOOL = re.compile(
    r"No such file or directory|No module named|Cannot find module|not found|cannot open shared object"
    r"|not a git repository|non-zero exit status|Permission denied|KeyError: '[A-Z][A-Z\d_]+'",
    re.IGNORECASE,
)


def headline(result: TestResult) -> str:
    return result.message.partition("\n\n")[0].strip()[:400]


def _stopped_for_want(result: TestResult) -> bool:
    said = headline(result)
    if result.status == "error" or said.startswith("AssertionError"):
        return result.status == "error"
    return result.status == "failed" and bool(NO_SERVICE.search(said) or _NO_TOOL.search(said))


class Wants:
    """The failures of the base that come from the sandbox and not from the code."""

    def __init__(self, baseline: TestRun) -> None:
        unloaded = (baseline.result(prefix) for prefix in baseline.unloaded)
        failures = {headline(r) for r in (*baseline.results.values(), *unloaded) if _stopped_for_want(r)}
        self._known = set(map(fingerprint, failures - {""}))

    def of(self, patched: TestResult, on_base: TestResult) -> str | None:
        """What a new test lacks, if it stops alike on both trees: as old ones do, or at an absent service."""
        said = fingerprint(headline(patched))
        if on_base.status not in RED or not _stopped_for_want(patched):
            return None
        # On the base, the want of a new name may stop it sooner.
        if said != fingerprint(headline(on_base)) and not on_base.missing_name:
            return None
        return (
            one_line(headline(patched))
            if said in self._known or NO_SERVICE.search(headline(patched))
            else None
        )


def suite_of(seen: Observations) -> Suite | None:
    baseline, submitted = seen.runs.get("baseline"), seen.runs.get("submitted")
    if not (baseline and submitted) or submitted.status == "build_failed":
        return None
    kinds, causes = Counter[str](), Counter[str]()
    for test_id, result in _whole_tests(submitted).items():
        kind, count = _kind(result, baseline.result(test_id)), seen.tests_in_files.get(test_id) or 1
        kinds[kind] += count
        if kind in ("skipped", "unable"):
            causes[one_line(headline(result))] += count
    for prefix, error in submitted.unloaded.items():
        count = seen.tests_in_files.get(prefix) or 1
        kinds["unable"] += count
        causes[one_line(error.partition("\n\n")[0])] += count
    spared = [(_kind(result, result), result) for result in map(baseline.result, submitted.left_out)]
    idle = [one_line(headline(result)) for kind, result in spared if kind in ("skipped", "unable")]
    causes.update(idle)
    early = submitted.cut_short or submitted.status != "completed"
    return Suite(
        total=max(kinds.total() + len(spared), len(_whole_tests(baseline)) if early else 0),
        passed=kinds["passed"],
        failed=kinds["failed"],
        skipped=kinds["skipped"],
        unable=kinds["unable"],
        cause=causes.most_common(1)[0][0] if causes else "",
        stopped_early=early,
        unselected=len(spared),
        unselected_able=len(spared) - len(idle),
    )


def _kind(result: TestResult, on_base: TestResult) -> str:
    if result.status == "skipped" and not result.expected_to_fail:
        return "skipped"
    if _stopped_for_want(result) and on_base.status != "passed":
        return "unable"
    return "passed" if result.status == "passed" else "failed"


def _whole_tests(run: TestRun) -> dict[str, TestResult]:
    return {i: result for i, result in run.results.items() if not result.part_of and i != OUTSIDE}


def how_much_ran(suite: Suite | None, *, per_test: bool) -> str:
    """The sentence that ends every verdict's summary."""
    if suite is None:
        return ""
    if not per_test:
        return "The test command does not say how many tests it ran."
    ending = " before the run ended" if suite.stopped_early else ""
    ending += f", and {suite.unselected:,} that the patch cannot affect did not" * bool(suite.unselected)
    return f"{suite.ran:,} of {counted(suite.total, 'test')} ran{ending}."
