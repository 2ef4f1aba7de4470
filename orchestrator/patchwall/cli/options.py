"""Flags that several commands share, and the configuration keys that they stand for."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patchwall.records.labels import labels_from as labels_from

if TYPE_CHECKING:
    from patchwall_core.submission import Submission


Backend = StrEnum("Backend", ["docker", "bubblewrap"])


class Period(StrEnum):
    day = "day"
    week = "week"
    month = "month"


Repo = Annotated[str, typer.Option(metavar="PATH_OR_URL", help="The repository, or its name on a cluster.")]
Base = Annotated[str, typer.Option(metavar="REV", help="The revision that the patches apply to.")]
Claim = Annotated[str | None, typer.Option(metavar="TEXT", help="What the patch says it does.")]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="In place of the base's patchwall.toml.")
]
Tokens = Annotated[int | None, typer.Option(min=0, metavar="N", help="The token budget of each patch.")]
BuildSeconds = Annotated[int | None, typer.Option(min=1, metavar="N", help="The limit on each build.")]
TestSeconds = Annotated[int | None, typer.Option(min=1, metavar="N", help="The limit on each test run.")]
NoModel = Annotated[bool, typer.Option("--no-model", help="Ask no model.")]
Quick = Annotated[bool, typer.Option("--quick", help="No strength, behaviour or review stage.")]
WholeSuite = Annotated[bool, typer.Option("--whole-suite", help="Run every test, whatever a patch affects.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=256, metavar="N", help="Sandboxes at once (one a core).")
]
Sandbox = Annotated[Backend | None, typer.Option(help="By default Docker, where an engine answers.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write one <id>.json trace per patch here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one trace per line, and nothing else.")]
Labels = Annotated[list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Kept in the trace.")]
BatchName = Annotated[
    str | None, typer.Option("--batch", metavar="NAME", help="Groups the patches in lists and reports.")
]
Hidden = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="A hidden check: a file, a folder to lay over the tree, or SRC=DEST."),
]
Checks = Annotated[
    list[str] | None, typer.Option("--check", metavar="COMMAND", help="A hidden command that must exit 0.")
]
Refactoring = Annotated[bool, typer.Option("--refactoring", help="No behaviour should change.")]
Repair = Annotated[bool, typer.Option("--repair", help="Have the model mend a rejected patch.")]
Parent = Annotated[str | None, typer.Option(metavar="ID", help="The patch that this one mends.")]
AsRecords = Annotated[bool, typer.Option("--json", help="Print one record per line.")]
OnlyRepo = Annotated[str | None, typer.Option(metavar="NAME", help="Only this repository: its name or path.")]
OnlyBatch = Annotated[str | None, typer.Option(metavar="NAME", help="Only this batch.")]
OnlyTenant = Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant.")]
OnlyLabels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only with this label.")
]
TraceId = Annotated[str, typer.Argument(metavar="ID", help="A patch's id, or the start of it.")]


def overrides_from(
    *,
    tokens: int | None = None,
    build_seconds: int | None = None,
    test_seconds: int | None = None,
    no_model: bool = False,
    quick: bool = False,
    sandbox: Backend | None = None,
    repair: bool = False,
    rounds: int | None = None,
    whole_suite: bool = False,
) -> dict[str, Any]:
    sections: dict[str, dict[str, Any]] = {
        "budget": {"tokens": tokens, "build_seconds": build_seconds, "test_seconds": test_seconds},
        "model": {"enabled": False if no_model else None},
        "strength": {"enabled": False if quick else None},
        "review": {"enabled": False if quick else None},
        "test": {"selection": False if whole_suite else None},
        "sandbox": {"backend": sandbox and sandbox.value},
        "repair": {"enabled": repair or None, "rounds": rounds},
    }
    given = {name: {k: v for k, v in keys.items() if v is not None} for name, keys in sections.items()}
    return {name: keys for name, keys in given.items() if keys}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command's first parameter be a dataclass, whose fields Typer then sees as flags."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(first.annotation(**{name: given.pop(name) for name in shared if name in given}), **given)

    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in (*shared.values(), *own)]
    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return run


@dataclass
class Terms:
    """The flags that say what patches are verified against."""

    repo: Repo = "."
    base: Base = "HEAD"
    config: ConfigFile = None
    tokens: Tokens = None
    build_seconds: BuildSeconds = None
    test_seconds: TestSeconds = None
    no_model: NoModel = False
    quick: Quick = False
    hidden: Hidden = None
    checks: Checks = None
    labels: Labels = None
    whole_suite: WholeSuite = field(default=False, kw_only=True)

    def template(
        self, sandbox: Backend | None = None, repair: bool = False, rounds: int | None = None, **fields: Any
    ) -> "Submission":
        """A submission without its patch."""
        from patchwall.intake.configuration import read_toml
        from patchwall.intake.inputs import read_hidden
        from patchwall_core.submission import Submission

        return Submission(
            patch=b"",
            repo=self.repo,
            base=self.base,
            labels=labels_from(self.labels),
            config=read_toml(self.config) if self.config else None,
            hidden=read_hidden(self.hidden or (), self.checks or ()),
            overrides=overrides_from(
                tokens=self.tokens,
                build_seconds=self.build_seconds,
                test_seconds=self.test_seconds,
                no_model=self.no_model,
                quick=self.quick,
                sandbox=sandbox,
                repair=repair,
                rounds=rounds,
                whole_suite=self.whole_suite,
            ),
            **fields,
        )


@dataclass
class Judging(Terms):
    """The flags of `verify` that do not say where its patches come from."""

    claim: Claim = None
    jobs: Jobs = None
    sandbox: Sandbox = None
    out: Out = None
    as_json: AsJson = False
    refactoring: Refactoring = False
    accept: Annotated[
        list[str] | None, typer.Option(metavar="TEST_ID", help="Accept a change to this test.")
    ] = None
    declare: Annotated[
        list[str] | None, typer.Option(metavar="TEST_ID", help="Tell the reviewer of a change to this test.")
    ] = None
    contract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What reviewers are told, as TOML or JSON.")
    ] = None
    repair: Repair = False
    rounds: Annotated[int | None, typer.Option(min=1, max=3, metavar="N", help="Of repair.")] = None
    parent: Parent = None
    batch_name: BatchName = None
    fresh: Annotated[bool, typer.Option("--fresh", help="Never answer from an earlier trace.")] = False

    def submission(self, default_batch: str | None) -> "Submission":
        template = self.template(
            self.sandbox,
            self.repair,
            self.rounds,
            claim=self.claim,
            refactoring=self.refactoring,
            accepted_changes=tuple(self.accept or ()),
            declared_changes=tuple(self.declare or ()),
            parent=self.parent,
            batch=self.batch_name or default_batch,
        )
        if not self.contract:
            return template
        from patchwall.cli.review_inputs import read_contract

        told = read_contract(str(self.contract))
        return template.model_copy(update={"claim": self.claim or told.claim, "contract": told.contract})
