"""What programs rely on. Run this module to write the snapshots after a deliberate addition."""

import json
import tempfile
from pathlib import Path

import typer

from patchwall.cli.main import build_app
from patchwall.server.app import create_app
from patchwall.service import Service
from patchwall_core.settings import Settings
from tests.support.cli import ROOT, patchwall


def _commands(command, name):
    yield name, sorted(flag for parameter in command.params for flag in parameter.opts)
    for word, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(subcommand, f"{name} {word}")


def flags():
    return dict(_commands(typer.main.get_command(build_app()), "patchwall"))


def openapi():
    with tempfile.TemporaryDirectory() as home, Service.open(Settings(home=Path(home))) as service:
        return create_app(service).openapi()


def trace_schema():
    return json.loads(patchwall("schema").stdout)


SNAPSHOTS = {
    ROOT / "tests/release/flags.json": flags,
    ROOT / "docs/openapi.json": openapi,
    ROOT / "docs/trace.schema.json": trace_schema,
}

if __name__ == "__main__":
    for path, current in SNAPSHOTS.items():
        path.write_text(json.dumps(current(), indent=1) + "\n")
