import json
import subprocess
import sys

import pytest
import typer

from patchwall.cli.main import build_app
from tests.release.surface import SNAPSHOTS
from tests.support.cli import patchwall


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.name)
def test_the_surface_changes_only_on_purpose(path):
    advice = "Only additions are allowed. After one, run: python -m tests.release.surface"
    assert SNAPSHOTS[path]() == json.loads(path.read_text()), advice


def test_every_command_has_an_example_in_its_help():
    commands = typer.main.get_command(build_app()).commands

    def helps(command):
        return [command.help or "", *(sub.help or "" for sub in getattr(command, "commands", {}).values())]

    assert [name for name, c in commands.items() if f"patchwall {name}" not in "".join(helps(c))] == []


def test_help_imports_nothing_heavy():
    code = "import sys, patchwall.cli.main as m; m.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic", "sqlalchemy", "docker", "httpx", "fastapi", "celery"} & set(loaded.split())


def test_the_shell_completes_commands():
    asking = {"_PATCHWALL_COMPLETE": "complete_bash", "COMP_WORDS": "patchwall veri", "COMP_CWORD": "1"}
    assert patchwall(env=asking).stdout.split() == ["verify"]
