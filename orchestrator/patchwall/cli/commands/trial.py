"""`patchwall trial`: the first command that a team runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Annotated

import typer

from patchwall.cli import options
from patchwall_core.errors import UsageError

if TYPE_CHECKING:
    from patchwall_core.submission import Submission
    from patchwall_core.trace import Trace

app = typer.Typer()


@app.command()
@options.grouped
def trial(
    terms: options.Judging,
    last: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many commits to judge.")] = 5,
) -> None:
    """Try Patchwall on the last merged commits.

    Each of the first-parent commits that end at --base is a patch on its parent. The exit status is that of
    `verify`.

    \b
    Examples:
      patchwall trial
      patchwall trial --last 20 --base origin/main --quick
    """
    from patchwall.cli.batch import Batch
    from patchwall.cli.history import print_history
    from patchwall.intake import inputs
    from patchwall.repositories import Repositories
    from patchwall_core.settings import Settings
    from patchwall_core.summary import outcome_of
    from patchwall_core.text import counted, one_line

    def announce(trace: "Trace") -> None:
        if not (trace.repair or sys.stderr.isatty()):
            line = f"[{next(done)}/{len(commits)}] {outcome_of(trace)}: {one_line(trace.name)}"
            print(line, file=sys.stderr, flush=True)

    def submissions() -> Iterator["Submission"]:
        for commit in commits:
            try:
                submission = inputs.from_commit(commit, template, repositories)
            except UsageError as error:  # such as a submodule that lacks what an old commit names
                batch.refuse(template.model_copy(update={"name": commit[:7]}), error)
            else:
                yield submission

    template, done = terms.submission(default_batch=f"trial-{os.urandom(4).hex()}"), count(1)
    with closing(Repositories(Settings.load().home)) as repositories:
        commits = inputs.last_commits(last, template, repositories)
        if len(commits) < last:
            fact = f"The history has only {counted(len(commits), 'commit')} with a parent and a change."
            print(f"{fact} In a shallow clone, `git fetch --unshallow` brings the rest.", file=sys.stderr)
        # An early commit may hold no project yet, and the later ones are still worth judging.
        batch = Batch(terms.jobs, terms.as_json, terms.out, terms.fresh, many_repositories=True)
        batch.on_trace, batch.show = announce, partial(print_history, len(commits))
        raise typer.Exit(batch.run(submissions()))
