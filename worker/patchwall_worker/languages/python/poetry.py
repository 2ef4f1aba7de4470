"""Poetry's own way of writing dependencies, in standard form."""

import re
from typing import Any

from packaging.utils import canonicalize_name

from patchwall_worker.languages.python.files import Table, string, strings, table


def specifier(constraint: str) -> str:
    """Of alternatives, which the standard cannot express, the last is taken."""
    clauses = re.findall(r"([<>=!~^]*)\s*(\d[\w.*+!-]*)", constraint.rpartition("|")[2])
    return ",".join(_clause(operator, version) for operator, version in clauses)


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    parts = [int(part) for part in re.findall(r"\d{1,9}", re.split(r"[^\d.]", version)[0])]
    at = min(1, len(parts) - 1)
    if operator == "^":
        at = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
    return f">={version},<{'.'.join(map(str, [*parts[:at], parts[at] + 1]))}"


def requirements(dependencies: Table, *, optional: bool = False) -> list[str]:
    return [
        _requirement(name, variant)
        for name, value in dependencies.items()
        for variant in (value if isinstance(value, list) else [value])
        if name != "python" and bool(table(variant).get("optional")) == optional
    ]


def extras(poetry: Table) -> dict[str, list[str]]:
    declared = {canonicalize_name(name): value for name, value in table(poetry, "dependencies").items()}
    return {
        canonicalize_name(extra): requirements(
            {name: declared.get(canonicalize_name(name), "*") for name in strings(names)}, optional=True
        )
        for extra, names in table(poetry, "extras").items()
    }


def _requirement(name: str, value: Any) -> str:
    if path := string(value, "path"):
        return f"./{path}"
    wanted = ",".join(strings(value, "extras"))
    line = f"{name}[{wanted}]" if wanted else name
    if git := string(value, "git"):
        revision = string(value, "rev") or string(value, "tag") or string(value, "branch")
        line += f" @ git+{git}{'@' if revision else ''}{revision} "
    elif url := string(value, "url"):
        line += f" @ {url} "
    else:
        line += specifier(string(value) or string(value, "version"))
    pythons = re.findall(r"([<>=!~]+)([^,]+)", specifier(string(value, "python")))
    markers = [f'python_version {operator} "{version}"' for operator, version in pythons]
    markers += [f"({marker})" for marker in strings(value, "markers")]
    return f"{line}; {' and '.join(markers)}" if markers else line.strip()
