"""The jobs of .gitlab-ci.yml that run for a branch or a merge request."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from patchwall.intake.ci.jobs import (
    ELSEWHERE,
    UNKNOWN,
    Job,
    Service,
    Skipped,
    Step,
    Unfollowable,
    Variables,
    like,
    texts,
)
from patchwall.intake.ci.sources import Sources
from patchwall_core.globs import matches
from patchwall_core.tables import merged
from patchwall_core.yaml_files import Reference, Scalar, listed, mapping
from patchwall_worker.sandbox.protocol import WORK

FILE = ".gitlab-ci.yml"
Table = dict[str, Any]
_DEFAULTS = ("image", "services", "before_script")
_KEYWORDS = {*_DEFAULTS, "default", "variables", "include", "stages", "workflow", "cache", "after_script"}
_MOST_NESTED = 11
_VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)\}")


def jobs(sources: Sources) -> Iterator[Job]:
    whole = _with_includes(sources, FILE, set())
    defaults = {key: whole[key] for key in _DEFAULTS if key in whole} | mapping(whole.get("default"))
    for name in whole:
        if name in _KEYWORDS or name.startswith("."):
            continue
        own = _extended(sources, whole, name, 0)
        inherited = {} if mapping(own.get("inherit")).get("default") == "false" else defaults
        written = _resolved(sources, whole, inherited | own, 0)
        if written.get("script") and _checks_changes(written):
            shared = _variables(whole.get("variables")) | _variables(written.get("variables"))
            for variant in islice(_variants(written.get("parallel")), sources.most_variants):
                sources.spend(100 * len(shared))
                yield _job(like(name, name), written, shared, variant)


def _with_includes(sources: Sources, path: str, seen: set[str]) -> Table:
    own, included = sources.yaml(path), Table()
    seen.add(path)
    for entry in listed(own.get("include")):
        local = entry if isinstance(entry, Scalar) else texts(entry).get("local")
        if not local or "://" in local:
            if named := local or next(iter(texts(entry).values()), None):
                sources.unread.append(Skipped(named, ELSEWHERE))
            continue
        pattern = "/" + local.removeprefix("./").lstrip("/").replace("**.", "**/*.")
        for each in (p for p in sources.tree if p.endswith((".yml", ".yaml")) and matches(p, (pattern,))):
            if each not in seen:
                included = merged(included, _with_includes(sources, each, seen))
    return merged(included, own)


def _extended(sources: Sources, whole: Table, name: str, depth: int) -> Table:
    sources.spend()
    if depth > _MOST_NESTED:
        raise Unfollowable(f"In {FILE}, `{name}` extends itself.")
    own, inherited = mapping(whole.get(name)), Table()
    for parent in listed(own.get("extends")):
        inherited = merged(inherited, _extended(sources, whole, str(parent), depth + 1))
    return merged(inherited, own)


def _resolved(sources: Sources, whole: Table, value: Any, depth: int) -> Any:
    """With each `!reference` replaced, and lists in lists flattened."""
    sources.spend()
    if isinstance(value, Reference):
        if depth > _MOST_NESTED or not value:
            raise Unfollowable(f"In {FILE}, a `!reference` refers to itself or to nothing.")
        found: Any = _extended(sources, whole, str(value[0]), 0)
        for key in value[1:]:
            found = mapping(found).get(str(key))
        return _resolved(sources, whole, found, depth + 1)
    if isinstance(value, list):
        return [item for each in value for item in listed(_resolved(sources, whole, each, depth))]
    if isinstance(value, dict):
        return {key: _resolved(sources, whole, each, depth) for key, each in value.items()}
    return value


def _checks_changes(job: Table) -> bool:
    rare = r"\$CI_COMMIT_TAG(\s*=~.*)?|\$CI_PIPELINE_SOURCE\s*==\s*.(schedule|web|trigger)."
    rules = [texts(rule) for rule in listed(job.get("rules"))] or [texts(job)]
    usual = (rule for rule in rules if not re.fullmatch(rare, rule.get("if", "").strip()))
    only = listed(mapping(job.get("only")).get("refs", job.get("only")))
    return (
        any(rule.get("when") not in ("manual", "never", "on_failure") for rule in usual)
        and not (only and all(each in ("tags", "schedules", "web", "triggers") for each in only))
        and not re.search("windows|macos", str(job.get("tags")), re.I)
    )


def _variants(parallel: object) -> Iterator[dict[str, Scalar]]:
    for row in map(mapping, listed(mapping(parallel).get("matrix")) or [{}]):
        yield from (texts(dict(zip(row, each, strict=True))) for each in product(*map(listed, row.values())))


def _variables(table: object) -> dict[str, Scalar]:
    return texts({name: mapping(value).get("value", value) for name, value in mapping(table).items()})


def _expanded(text: Scalar, variables: Variables) -> Scalar:
    """What the project's settings or GitLab itself would supply is unknown."""
    known = {"": "$", "CI_PROJECT_DIR": WORK, **variables}
    whole = like(text, "")
    for place, part in enumerate(_VARIABLE.sub(lambda m: f"\0{m[1] or m[2] or ''}\0", text).split("\0")):
        whole = like(text, whole + (known.get(part, UNKNOWN) if place % 2 else part))
    return whole


def _job(name: Scalar, written: Table, shared: Variables, variant: Variables) -> Job:
    variables = dict(variant)
    for key, value in shared.items():
        variables.setdefault(key, _expanded(value, {**shared, **variables}))
    job = Job(name, " ".join(variant.values()), variables, may_fail=written.get("allow_failure") == "true")
    job.deploys = name == "pages" or bool({"environment", "release", "pages"} & written.keys())
    job.deploys |= bool(re.search("deploy|release|publish", str(written.get("stage"))))
    if isinstance(image := mapping(written.get("image")).get("name", written.get("image")), Scalar):
        job.use_image(_expanded(image, variables))
    for service in listed(written.get("services")):
        if isinstance(image := mapping(service).get("name", service), Scalar):
            image = _expanded(image, variables)
            host = re.sub(r":[^/]*$|^" + UNKNOWN + "/", "", image)
            names = [*re.findall(r"[^\s,]+", texts(service).get("alias", "")), host.replace("/", "-")]
            own = {
                k: _expanded(v, variables) for k, v in _variables(mapping(service).get("variables")).items()
            }
            job.services.append(Service(names[0], image, variables | own, aliases=tuple(names[1:])))
    lines = [*listed(written.get("before_script")), *listed(written["script"])]
    job.steps.append(Step(tuple(line for line in lines if isinstance(line, Scalar))))
    return job
