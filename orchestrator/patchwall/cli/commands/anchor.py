"""`patchwall anchor`: the anchor check, for any tool's findings."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

app = typer.Typer()


Mode = StrEnum("Mode", ["added", "visible", "near"])


@app.command()
def anchor(
    diff: Annotated[str, typer.Argument(help="A unified diff, or - for standard input.")],
    findings: Annotated[
        str, typer.Argument(help='A JSON file: {"findings": [...]}, or - for standard input.')
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    mode: Annotated[Mode, typer.Option(help="Which lines a finding may cite.")] = Mode["added"],
    within: Annotated[
        int | None, typer.Option(min=0, max=200, metavar="N", help="Allow lines within N of a change.")
    ] = None,
    per_file: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="The cap for each file.")] = 5,
    output: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Command output that findings may quote.")
    ] = None,
) -> None:
    """Keep only the findings that cite real lines of a diff. Needs no repository and no model.

    Exits 1 if there were findings and none survived, and 2 on bad input or a failed self-test.

    \b
    Examples:
      patchwall anchor fix.diff findings.json --json
      git diff main | patchwall anchor - findings.json --within 3
    """
    from patchwall.cli.review_inputs import read_text, read_written_diff
    from patchwall_core.config_review import ReviewConfig
    from patchwall_core.errors import UsageError
    from patchwall_core.text import inert_json
    from patchwall_worker.review import selftest
    from patchwall_worker.review.foreign import judge, read_findings

    if fault := selftest.fault():
        raise UsageError(f"The anchor check failed its self-test: {fault}. Install Patchwall again.")
    if diff == findings == "-":
        raise UsageError("Only one of the diff and the findings can be standard input. Name a file.")
    reach = {"anchor": mode.value} if within is None else {"anchor": "near", "within": within}
    config = ReviewConfig.model_validate({"per_file": per_file, **reach})
    pages = read_written_diff(diff).pages
    items = read_findings(read_text(findings), findings)
    result = judge(items, pages, config, [read_text(name) for name in output or ()])
    print(inert_json(json.dumps(result)) if as_json else _described(result))
    raise typer.Exit(1 if result["rejected"] and not result["accepted"] else 0)


def _described(result: dict[str, Any]) -> str:
    from patchwall_core.text import counted, one_line
    from patchwall_worker.review.notes import survival_advice

    lines = []
    for item in result["accepted"]:
        corrected = f" (cited as line {item['corrected_from']})" if "corrected_from" in item else ""
        lines.append(f"accepted  {item['file']}:{item['line']}{corrected}  {item.get('claim', '')}")
    for item in result["rejected"]:
        lines.append(f"rejected  {item['reject_reason']}: {item['reject_detail']}  {item.get('claim', '')}")
    advice = survival_advice(len(result["accepted"]) / len(lines) if lines else None)
    lines.append(f"{len(result['accepted'])} of {counted(len(lines), 'finding')} survived. {advice}")
    return "\n".join(one_line(line, 400) for line in lines)
