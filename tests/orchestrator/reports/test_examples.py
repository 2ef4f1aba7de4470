"""Every surface shows the claim's examples, in the same words."""

import io

import pytest
from rich.console import Console

from patchwall.agent.answers import brief
from patchwall.cli.display import print_trace
from patchwall.reports import markdown
from patchwall.server.web.report import html_report
from patchwall_core.summary import totals
from tests.support.traces import finished

TRACE = finished(
    *(
        {
            "id": code,
            "origin": "claim",
            "base": base,
            "patched": patched,
            "message": said,
            "evidence": evidence,
        }
        for code, base, patched, evidence, said in [
            ("mean([])", "failed", "failed", None, "It still raises"),
            ("half(3)", "failed", "passed", "strong", "It now gives a fraction"),
            ("load(path)", "skipped", "skipped", None, "It cannot run here"),
        ]
    )
)


def terminal(trace):
    print_trace(Console(file=(text := io.StringIO()), width=200), trace)
    return text.getvalue()


@pytest.mark.parametrize(
    "surface",
    [
        terminal,
        brief,
        lambda trace: "".join(markdown.render([trace])),
        lambda trace: html_report(trace, None),
    ],
    ids=["terminal", "mcp", "markdown", "dashboard"],
)
def test_each_example_is_shown_with_its_standing_and_results(surface):
    text = surface(TRACE)
    for test in TRACE.tests:
        assert test.id in text
        assert test.message in text
    assert all(standing in text for standing in ("unmet", "reproduced", "unchecked"))


def test_the_totals_count_them():
    assert totals(TRACE) == "Examples in the claim: 1 unmet, 1 reproduced, 1 unchecked."
