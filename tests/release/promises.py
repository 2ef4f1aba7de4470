"""What the first release offered to programs. It imports only names that every release has.

first-release/ holds this module's answers from that release, and is never written again. With that release's
Python, `python promises.py freeze` wrote it. `python -m tests.release.promises` lists the public names that
have gone since.
"""

import ast
import importlib
import inspect
import json
import sys
import tempfile
from enum import EnumType
from pathlib import Path

import typer
from patchwall.api.app import create_app
from patchwall.api.settings import ApiSettings
from patchwall.service_settings import ServiceSettings
from pydantic import BaseModel

from patchwall import client
from patchwall.cli.main import build_app
from patchwall.service import Service
from patchwall_core.config import Config
from patchwall_core.settings import Settings

FROZEN = Path(__file__).with_name("first-release")
PACKAGES = ("patchwall", "patchwall_core", "patchwall_worker")


def frozen(name):
    return json.loads((FROZEN / f"{name}.json").read_text())


def without_prose(schema, are_names=False):
    if isinstance(schema, list):
        return list(map(without_prose, schema))
    if not isinstance(schema, dict):
        return schema
    prose = () if are_names else ("description", "title", "summary")
    return {k: without_prose(v, k == "properties") for k, v in schema.items() if k not in prose}


def flags(command=None, name="patchwall"):
    command = command or typer.main.get_command(build_app())
    found = {name: {"arguments": " ".join(p.name for p in command.params if p.opts[0][0] != "-")}}
    for parameter in command.params:
        keys = ("is_flag", "multiple", "nargs", "required", "default", "min", "max")
        facts = {key: getattr(parameter, key, None) for key in keys}
        kind = parameter.type_descriptor.annotation
        facts["takes"] = list(kind) if isinstance(kind, EnumType) else str(kind)
        found |= {f"{name} {flag}": facts for flag in parameter.opts}
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= flags(subcommand, f"{name} {word}")
    return json.loads(json.dumps(found, default=str))


def routes():
    with tempfile.TemporaryDirectory() as home, Service.open(Settings(home=Path(home))) as service:
        document = without_prose(create_app(service).openapi())
    found = dict(document["components"]["schemas"])
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            parameters = {f"{p['in']} {p['name']}": p for p in operation.get("parameters", ())}
            required = [name for name, parameter in parameters.items() if parameter["required"]]
            found[f"{method.upper()} {path}"] = operation | {"parameters": parameters, "required": required}
    return found


def configuration():
    schema = without_prose(Config.model_json_schema())
    found = schema.pop("$defs") | {"Config": schema}
    for settings in (Settings, ServiceSettings, ApiSettings):
        found[settings.__name__] = {"variables": list(settings.model_fields)}
    return found


def signature(function):
    """Each parameter by its place, so that a new optional one at the end changes nothing."""
    parameters = inspect.signature(function).parameters.values()
    places = {
        p.name: ["keyword" if p.kind == p.KEYWORD_ONLY else place, repr(p.default)]
        for place, p in enumerate(parameters)
    }
    required = [p.name for p in parameters if p.default is p.empty]
    return {
        "parameters": {name: f"{at} = {value}" for name, (at, value) in places.items()},
        "required": required,
    }


def client_names():
    found = {}
    for name in client.__all__:
        value = getattr(client, name)
        if not isinstance(value, type):
            continue
        if issubclass(value, BaseModel):
            required = [key for key, field in value.model_fields.items() if field.is_required()]
            found[name] = {"fields": list(value.model_fields), "required": required}
        else:
            found[name] = {"bases": [base.__name__ for base in value.__mro__]}
        for key in vars(value):
            if key == "__init__" or not (key.startswith(("_", "model_"))):
                member = getattr(value, key)
                found[f"{name}.{key}"] = signature(member) if callable(member) else {}
    return found


def modules():
    """The public names that each module defines, or exports in `__all__`."""
    found = {}
    for package in PACKAGES:
        root = Path(importlib.import_module(package).__file__).parent
        for path in sorted(root.rglob("*.py")):
            if "migrations" not in path.parts and path.stem != "__main__":
                name = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
                names = [*defined_in(path), *getattr(importlib.import_module(name), "__all__", ())]
                found[name] = sorted({name for name in names if not name.startswith("_")})
    return found


def defined_in(path):
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for target in getattr(statement, "targets", None) or [statement.target]:
                stored = (node for node in ast.walk(target) if isinstance(node, ast.Name))
                yield from (node.id for node in stored if isinstance(node.ctx, ast.Store))


def names_gone():
    for name, public in frozen("modules").items():
        try:
            module = importlib.import_module(name)
        except ImportError:
            yield f"{name} (the module): {' '.join(public)}"
        else:
            if gone := [key for key in public if not hasattr(module, key)]:
                yield f"{name}: {' '.join(gone)}"


if __name__ == "__main__":
    if sys.argv[1:] == ["freeze"]:
        FROZEN.mkdir()
        for listing in (flags, routes, configuration, client_names, modules):
            rows = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in listing().items())
            (FROZEN / f"{listing.__name__}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    else:
        print(*names_gone(), sep="\n")
