"""The Linux jobs of GitHub's workflows that run for a push or a pull request."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

from patchwall.intake.ci import servers
from patchwall.intake.ci.expressions import Context, Partial, filled, is_ruled_out
from patchwall.intake.ci.jobs import (
    ELSEWHERE,
    SECRET,
    UNKNOWN,
    Job,
    Service,
    Skipped,
    Step,
    like,
    texts,
)
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar, listed, mapping
from patchwall_worker.sandbox.protocol import WORK

WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_MOST_NESTED = 4
_LOCAL = ("./", "$/")
_OTHER_SYSTEM = re.compile(r"windows|macos|\bwin\b|darwin", re.I)
_PUBLISHES = re.compile(
    r"publish(?!-(unit-)?test)|deploy|gh-pages|gh-release|create-release|release-(please|action|plz)"
    r"|semantic-release|changesets/action|aws-credentials|azure/login"
)
_AS_SCRIPT = {
    "astral-sh/ruff-action": "pip install ruff{version}; ruff {args|check} {src|.}",
    "chartboost/ruff-action": "pip install ruff{version}; ruff {args|check} {src|.}",
    "psf/black": "pip install black{version}; black {options|--check} {src|.}",
    "pre-commit/action": "pre-commit run",
    "golangci/golangci-lint-action": "golangci-lint run",
    "awalsh128/cache-apt-pkgs-action": "apt-get install {packages}",
    "py-actions/py-dependency-install": "pip install -r {path|requirements.txt}",
    "actions-rs/cargo": "cargo {command} {args}",
    "hoverkraft-tech/compose-action": "docker compose -f {compose-file|docker-compose.yml} up {services}",
    "isbang/compose-action": "docker compose -f {compose-file|docker-compose.yml} up {services}",
    "nick-fields/retry": "{command}",
    "nick-invision/retry": "{command}",
    "coactions/setup-xvfb": "{run}",
    "gabrielbb/xvfb-action": "{run}",
}
"""Each `{input|default}` is an input of the action."""
_ONLY_FOR_CI = re.compile(
    r"^actions/|cache|codecov|coveralls|harden-runner|toolchain|install-poetry"
    r"|(setup|install)-(\w+-)?(uv|pdm|poetry|bun|gradle|python|node|go|java|hatch|just|tox|nox)\b|pnpm/"
)
"""Actions whose work Patchwall does in its own way, or does not need."""


def jobs(sources: Sources) -> Iterator[Job]:
    for path in sorted(filter(WORKFLOW.fullmatch, sources.tree)):
        workflow = sources.yaml(path)
        if event := _event(workflow.get("on")):
            known = Partial(event_name=event, workspace=WORK, token=SECRET, ref_type="branch")
            known |= {"ref": "refs/pull/1/merge"} if event != "push" else {}
            runner = Partial(os="Linux", arch="X64", temp="/tmp")
            yield from _jobs(sources, workflow, {"github": known, "runner": runner, "secrets": SECRET}, {}, 0)


def _event(triggers: object) -> str | None:
    """The one under which the workflow checks a change."""
    names = list(triggers) if isinstance(triggers, dict) else listed(triggers)
    push = mapping(mapping(triggers).get("push"))
    is_for_tags = "tags" in push and not {"branches", "branches-ignore"} & push.keys()
    events = ("pull_request", "pull_request_target", "merge_group", *["push"] * (not is_for_tags))
    return next((event for event in events if event in names), None)


def _inputs(declared: object, given: object, context: Context) -> dict[str, Any]:
    defaults = {name: mapping(each).get("default") for name, each in mapping(declared).items()}
    return mapping(filled(defaults, context)) | mapping(given)


def _jobs(sources: Sources, workflow: Context, outer: Context, given: object, depth: int) -> Iterator[Job]:
    declared = mapping(mapping(workflow.get("on")).get("workflow_call")).get("inputs")
    outer = {**outer, "inputs": _inputs(declared if depth else None, given, outer)}
    for name, job in ((name, mapping(job)) for name, job in mapping(workflow.get("jobs")).items()):
        if is_ruled_out(job.get("if"), outer):
            continue
        variants = _variants(filled(mapping(job.get("strategy")).get("matrix"), outer))
        contexts = ({**outer, "matrix": matrix} for matrix in variants)
        on_linux = (c for c in contexts if not _OTHER_SYSTEM.search(str(filled(job.get("runs-on"), c))))
        for context in islice(on_linux, sources.most_variants):
            sources.spend()
            called = job.get("uses")
            if not isinstance(called, Scalar):
                yield _job(sources, like(name, name), job, workflow, context)
            elif (
                path := called[2:] if called.startswith(_LOCAL) else ""
            ) in sources.tree and depth < _MOST_NESTED:
                inputs = filled(job.get("with"), context)
                yield from _jobs(sources, sources.yaml(path), context, inputs, depth + 1)
            else:
                sources.unread.append(Skipped(unread := like(called, called.partition("@")[0]), ELSEWHERE))
                # All that can be known of it is its name, which may say what server it starts.
                if service := servers.of_action(like(unread, f"/{posixpath.basename(unread)}"), {}):
                    yield Job(like(name, name), services=[service])
                break


def _variants(matrix: object) -> list[dict[str, Any]]:
    if not isinstance(matrix, dict):
        return [Partial()]
    axes = {key: listed(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    rows = [dict(zip(axes, row, strict=True)) for row in islice(product(*axes.values()), 256)] if axes else []
    for unwanted in filter(None, map(mapping, listed(matrix.get("exclude")))):
        rows = [row for row in rows if any(row.get(key) != value for key, value in unwanted.items())]
    further = []
    for addition in map(mapping, listed(matrix.get("include"))):
        fitting = [row for row in rows if all(row[k] == v for k, v in addition.items() if k in axes)]
        for row in fitting:
            row.update(addition)
        further += [addition or Partial()] * (not fitting)
    return rows + further


def _job(sources: Sources, name: Scalar, written: Context, workflow: Context, context: Context) -> Job:
    variables = texts(filled(workflow.get("env"), context))
    variables |= texts(filled(written.get("env"), {**context, "env": Partial(variables)}))
    context = {**context, "env": Partial(variables)}
    job = Job(name, " ".join(texts(context["matrix"]).values()), variables, deploys="environment" in written)
    job.may_fail = filled(written.get("continue-on-error"), context) == "true"
    container = filled(written.get("container"), context)
    if isinstance(image := mapping(container).get("image", container), Scalar):
        job.use_image(image)
        job.variables = texts(mapping(container).get("env")) | variables
    ports = {}
    for host, service in mapping(filled(written.get("services"), context)).items():
        if image := texts(service).get("image"):
            pairs = [re.findall(r"\d+", str(pair))[-2:] for pair in listed(service.get("ports"))]
            ports[host] = {"ports": {pair[-1]: pair[0] for pair in pairs if pair}}
            own = tuple(int(pair[0]) for pair in pairs if pair and pair[0] != pair[-1])
            job.services.append(Service(str(host), image, texts(service.get("env")), own))
    defaults = [mapping(mapping(holder.get("defaults")).get("run")) for holder in (workflow, written)]
    folder = texts(filled(defaults[0] | defaults[1], context)).get("working-directory", "")
    context = {**context, "job": Partial(services=ports)}
    _add_steps(sources, job, written.get("steps"), Step((), folder=folder), context, 0)
    return job


def _add_steps(sources: Sources, job: Job, steps: object, outer: Step, context: Context, depth: int) -> None:
    for written in map(mapping, listed(steps)):
        sources.spend()
        variables = {**outer.variables, **texts(filled(written.get("env"), context))}
        inner = {**context, "env": Partial({**job.variables, **variables})}
        if is_ruled_out(written.get("if"), inner):
            continue
        fields, inputs = texts(filled(written, inner)), texts(filled(written.get("with"), inner))
        step = Step(
            (),
            variables,
            fields.get("working-directory", outer.folder),
            may_fail=outer.may_fail or fields.get("continue-on-error") == "true",
            needs_secret=any(SECRET in value for value in variables.values()),
        )
        if (script := fields.get("run")) and re.match(r"(ba)?sh\b|$|" + UNKNOWN, fields.get("shell", "")):
            job.steps.append(replace(step, scripts=(script,)))
        elif not (action := fields.get("uses")):
            continue
        elif action.startswith(_LOCAL) and depth < _MOST_NESTED:
            paths = (posixpath.normpath(f"./{action[2:]}/action.{suffix}") for suffix in ("yml", "yaml"))
            local = sources.yaml(next((path for path in paths if path in sources.tree), ""))
            if not (own_steps := mapping(local.get("runs")).get("steps")):
                job.skipped.append(Skipped(action, "it is no composite action"))
            inner["inputs"] = _inputs(local.get("inputs"), inputs, inner)
            _add_steps(sources, job, own_steps, replace(step, folder=""), inner, depth + 1)
        else:
            _add_action(job, replace(step, folder=""), action, inputs)


def _add_action(job: Job, step: Step, action: Scalar, inputs: dict[str, Scalar]) -> None:
    name = like(action, action.partition("@")[0].lower())
    for runtime in ("python", "node"):
        if version := inputs.get(f"{runtime}-version"):
            job.runtimes[runtime] = version
    if template := _AS_SCRIPT.get(name):
        pin = re.fullmatch(r"v?(\d[\d.]*)", inputs.get("version", ""))
        given = {**inputs, "version": f"=={pin[1]}" if pin else ""}
        given |= {key: " ".join(inputs[key].split()) for key in ("services", "packages") if key in inputs}
        script = re.sub(r"\{([\w-]+)\|?(.*?)\}", lambda field: given.get(field[1], field[2]), template)
        job.steps.append(replace(step, scripts=(like(action, script),)))
    elif _PUBLISHES.search(name) or inputs.get("push", "false") != "false":
        job.deploys = True
    elif service := servers.of_action(name, inputs):
        job.services.append(service)
    elif not _ONLY_FOR_CI.search(name):
        needs_secret = step.needs_secret or any(SECRET in value for value in inputs.values())
        job.skipped.append(Skipped(name, "it needs a secret" if needs_secret else ELSEWHERE))
