"""Poetry's own way of writing dependencies, in standard form. poetry-core is slow to import, so it waits."""

from typing import Any

from packaging.utils import canonicalize_name

from patchwall_worker.languages.python.files import Table, string, strings, table


def requirements(dependencies: Table, *, optional: bool = False) -> list[str]:
    return [
        line
        for name, value in dependencies.items()
        for variant in (value if isinstance(value, list) else [value])
        if name != "python" and bool(table(variant).get("optional")) == optional
        if (line := _requirement(name, variant))
    ]


def extras(poetry: Table) -> dict[str, list[str]]:
    declared = {canonicalize_name(name): value for name, value in table(poetry, "dependencies").items()}
    return {
        canonicalize_name(extra): requirements(
            {name: declared.get(canonicalize_name(name), "*") for name in strings(names)}, optional=True
        )
        for extra, names in table(poetry, "extras").items()
    }


def allows(constraint: str, version: str) -> bool:
    from poetry.core.constraints.version import Version, parse_constraint

    return parse_constraint(constraint).allows(Version.parse(version))


def _requirement(name: str, value: Any) -> str:
    from poetry.core.factory import Factory

    # poetry-core would look for the path on this machine.
    if path := string(value, "path") or string(value, "file"):
        extras = ",".join(strings(value, "extras"))
        return f"./{path}" + f"[{extras}]" * bool(extras)
    try:
        dependency = Factory.create_dependency(name, value)
        # The standard cannot express alternatives, so the last is taken.
        if "|" in dependency.pretty_constraint:
            dependency.constraint = dependency.pretty_constraint.rpartition("|")[2].strip()
        return dependency.to_pep_508()
    except (ValueError, TypeError, AttributeError, AssertionError):
        return ""
