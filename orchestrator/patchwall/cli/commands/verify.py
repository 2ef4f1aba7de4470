"""`patchwall verify`: the main job."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall.cli.targets import require_writable
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall.cli.batch import Batch
    from patchwall.repositories import Repositories
    from patchwall_core.submission import Submission
    from patchwall_core.trace import Trace

app = typer.Typer()


@app.command()
@options.grouped
def verify(
    terms: options.Judging,
    patches: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATCH...", help="Patch files, folders of them, or - for standard input."),
    ] = None,
    commits: Annotated[
        str | None, typer.Option("--range", metavar="A..B", help="Verify a branch or a range of commits.")
    ] = None,
    working_tree: Annotated[bool, typer.Option("--working-tree", help="Verify uncommitted changes.")] = False,
    task_per_folder: Annotated[
        bool, typer.Option("--task-per-folder", help="Label each patch with its folder, as its task.")
    ] = False,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON Lines: patches across repositories.")
    ] = None,
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="SWE-bench predictions.")] = None,
    dataset: Annotated[Path | None, typer.Option(metavar="FILE", help="Their local dataset file.")] = None,
    clones: Annotated[Path | None, typer.Option(metavar="DIR", help="Clones of its repositories.")] = None,
    run_report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write its run report.")] = None,
) -> None:
    """Build and test patches in a sandbox, and give each a verdict.

    Exit status: 0 all verified or allowed by gate.allow, 1 some rejected or unproven, 2 bad usage,
    3 some ended in error.

    \b
    Examples:
      patchwall verify fix.diff --claim "An empty list has no pages"
      patchwall verify patches/ --quick --json --out traces/
      patchwall verify --range main..agent/fix
    """
    from patchwall.cli.batch import Batch
    from patchwall.intake import inputs
    from patchwall.repositories import Repositories
    from patchwall_core.settings import Settings

    _require_one_source(patches, commits, working_tree, manifest, predictions)
    if bool(predictions) != bool(dataset) or (run_report and not dataset):
        raise UsageError("SWE-bench input needs both --predictions FILE and --dataset FILE. Give the two.")
    if task_per_folder and (not patches or "-" in patches):
        raise UsageError("--task-per-folder needs patches in files. Name their folders.")
    if run_report:
        require_writable(run_report, "--run-report")
    many = manifest or predictions or len(patches or ()) > 1 or any(map(os.path.isdir, patches or ()))
    template = terms.submission(default_batch=os.urandom(8).hex() if many else None)
    batch = Batch(
        terms.jobs, terms.as_json, terms.out, terms.fresh, many_repositories=bool(manifest or predictions)
    )
    with closing(Repositories(Settings.load().home)) as repositories:
        if predictions and dataset:
            submissions = inputs.from_swebench(predictions, dataset, template, repositories, clones)
            raise typer.Exit(_run_predictions(batch, submissions, dataset, run_report))
        found = _submissions(template, repositories, patches, commits, manifest)
        raise typer.Exit(batch.run(map(inputs.in_folders_task, found) if task_per_folder else found))


def _require_one_source(*sources: object) -> None:
    if sum(map(bool, sources)) != 1:
        raise UsageError(
            "Name the patches in one way: as files, a folder or -, or with --range, --working-tree, "
            "--manifest or --predictions. For example: patchwall verify fix.diff"
        )


def _submissions(
    template: "Submission",
    repositories: "Repositories",
    patches: list[str] | None,
    commits: str | None,
    manifest: Path | None,
) -> Iterable["Submission"]:
    from patchwall.intake import inputs

    if patches:
        return inputs.from_paths(patches, template)
    if manifest:
        return inputs.from_manifest(manifest, template)
    if commits:
        return [inputs.from_range(commits, template, repositories)]
    return [inputs.from_working_tree(template, repositories)]


def _run_predictions(
    batch: "Batch", submissions: Iterable["Submission"], dataset: Path, run_report: Path | None
) -> int:
    import json

    from patchwall.intake.inputs import swebench_report
    from patchwall_core.files import write_atomically

    traces: list[Trace] = []
    batch.on_trace = traces.append if run_report else None
    status = batch.run(submissions)
    if run_report:
        write_atomically(run_report, json.dumps(swebench_report(traces, dataset), indent=4).encode())
    return status
