"""SWE-bench: prediction files in, and the run report of its harness out."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from patchwall.intake.inputs.patch_files import unreadable, with_patch
from patchwall.intake.inputs.records import patch_bytes, rows
from patchwall.intake.mistakes import explained
from patchwall.repositories import Repositories
from patchwall_core.diff import apply_patch
from patchwall_core.errors import BadPatch, PatchwallError, UsageError
from patchwall_core.records import Record, Text
from patchwall_core.submission import HiddenChecks, Submission
from patchwall_core.text import counted, one_line
from patchwall_core.trace import Trace

# The published datasets hold these lists as JSON inside a string.
_Ids = Annotated[
    tuple[Text, ...], BeforeValidator(lambda v: json.loads(v or "[]") if isinstance(v, str) else v)
]
_Patch = Annotated[bytes, BeforeValidator(lambda v: patch_bytes(v or "") if isinstance(v, str | None) else v)]
_ENVIRONMENT_FAILURES = ("environment_failed", "base_broken", "sandbox_lost", "sandbox_unavailable")


class _Named(Record):
    model_config = ConfigDict(protected_namespaces=(), val_json_bytes="utf8")

    instance_id: Text


class _Prediction(_Named):
    model_name_or_path: Text = "unknown"
    model_patch: _Patch


class _Instance(_Named):
    repo: str
    base_commit: str
    test_patch: _Patch = b""
    problem_statement: Text | None = None
    fail_to_pass: _Ids = Field(default=(), alias="FAIL_TO_PASS")
    pass_to_pass: _Ids = Field(default=(), alias="PASS_TO_PASS")


_Kind = TypeVar("_Kind", bound=_Named)


def from_swebench(
    predictions: Path,
    dataset: Path,
    template: Submission,
    repositories: Repositories,
    repos_folder: Path | None = None,
) -> Iterator[Submission]:
    """The problem statement becomes the claim, and the test patch the hidden check."""
    predicted, instances = [item for _, item in _items(predictions, _Prediction)], _read(dataset, _Instance)
    tries = Counter(prediction.instance_id for prediction in predicted)
    if unknown := [name for name in tries if name not in instances]:
        raise UsageError(
            f"{one_line(str(dataset))} lacks {counted(len(unknown), 'instance')} of the predictions, such as "
            f"{one_line(unknown[0])}. Give the dataset that they were made for."
        )
    turns = {name: count(1) for name, number in tries.items() if number > 1}

    def numbered(prediction: _Prediction) -> Submission:
        name = prediction.instance_id
        submission = _submission(prediction, instances[name], template, repositories, repos_folder)
        return submission.model_copy(
            update={"name": f"{name} #{next(turns[name])}"} if name in turns else None
        )

    return map(numbered, predicted)


def swebench_report(traces: Iterable[Trace], dataset: Path) -> dict[str, Any]:
    """An instance is resolved when one of its patches is verified."""
    everything = _read(dataset, _Named)
    # A repair inherits the labels, but it is our model's patch and no prediction.
    tries = sorted((t for t in traces if "instance_id" in t.labels and not t.repair), key=_how_far)
    by_instance = {trace.labels["instance_id"]: trace for trace in tries}
    names = (
        "completed",
        "resolved",
        "unresolved",
        "infra_failure",
        "ambiguous_failure",
        "empty_patch",
        "error",
    )
    groups: dict[str, list[str]] = {"submitted": sorted(by_instance), **{name: [] for name in names}}
    reasons = {}
    for name, trace in sorted(by_instance.items()):
        for group in _groups(trace):
            groups[group].append(name)
        if trace.verdict and trace.verdict.reason in _ENVIRONMENT_FAILURES:
            groups["infra_failure"].append(name)
            reasons[name] = trace.verdict.reason
    return {
        "total_instances": len(everything),
        **{f"{group}_instances": len(ids) for group, ids in groups.items()},
        **{f"{group}_ids": ids for group, ids in groups.items()},
        "incomplete_ids": sorted(everything.keys() - by_instance.keys()),
        "failure_reasons": reasons,
        "schema_version": 2,
    }


def _how_far(trace: Trace) -> tuple[bool, bool]:
    return "resolved" in _groups(trace), "completed" in _groups(trace)


def _groups(trace: Trace) -> tuple[str, ...]:
    verdict = trace.verdict
    if verdict and verdict.reason == "empty_patch":
        return ("empty_patch",)
    # The harness counts a patch that does not apply as an error too.
    if not verdict or verdict.outcome in ("error", "cancelled") or not trace.inputs.patched_tree:
        return ("error",)
    return ("completed", "resolved" if verdict.outcome == "verified" else "unresolved")


def _items(path: Path, kind: type[_Kind]) -> Iterator[tuple[str, _Kind]]:
    for row in rows(path, key="instance_id"):
        try:
            yield row.where, kind.model_validate(row.values)
        except ValidationError as invalid:
            raise explained(invalid, kind, row.where) from None


def _read(path: Path, kind: type[_Kind]) -> dict[str, _Kind]:
    found: dict[str, _Kind] = {}
    for where, item in _items(path, kind):
        if found.setdefault(item.instance_id, item) is not item:
            raise UsageError(f"The instance {one_line(item.instance_id)} comes again in {where}. Keep one.")
    return found


def _submission(
    prediction: _Prediction,
    instance: _Instance,
    template: Submission,
    repositories: Repositories,
    clones: Path | None,
) -> Submission:
    labels = {"instance_id": instance.instance_id, "agent": prediction.model_name_or_path}
    submission = template.model_copy(
        update={
            "name": instance.instance_id,
            "repo": _repository(instance, template.repo, repositories, clones),
            "base": instance.base_commit,
            "claim": instance.problem_statement or template.claim,
            "labels": labels | template.labels,
        }
    )
    try:
        hidden = _hidden(instance, submission, repositories)
    except BadPatch as bad:
        return unreadable(
            submission, f"The dataset's test patch is unusable. {bad.message}", "Mend the dataset."
        )
    except PatchwallError as error:
        return unreadable(submission, "The instance's base cannot be read.", str(error))
    return with_patch(submission.model_copy(update={"hidden": hidden}), prediction.model_patch)


def _repository(instance: _Instance, given: str, repositories: Repositories, clones: Path | None) -> str:
    if clones:
        spellings = (instance.repo.replace("/", "__"), instance.repo, instance.repo.rpartition("/")[2])
        places = [clones / name for name in spellings]
        return str(next((place for place in places if os.path.isdir(place)), places[0]))
    with suppress(UsageError):
        if given != "." or repositories.resolve(given, instance.base_commit):
            return given
    on_github = re.fullmatch(r"\w[\w.-]*/[\w.-]+", instance.repo) and not os.path.isdir(instance.repo)
    return f"https://github.com/{instance.repo}.git" if on_github else instance.repo


def _hidden(instance: _Instance, submission: Submission, repositories: Repositories) -> HiddenChecks:
    base = repositories.resolve(submission.repo, submission.base)
    if not instance.test_patch.strip():
        return submission.hidden
    tree = repositories.objects(base.repo).tree(base.tree)
    tested = apply_patch(instance.test_patch, tree).tree
    files = {path: tested.read(path) for path in tree.changed(tested) if path in tested}
    return HiddenChecks(
        files=submission.hidden.files | files,
        commands=submission.hidden.commands,
        tests=instance.fail_to_pass + instance.pass_to_pass,
    )
