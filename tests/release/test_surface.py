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


def commands(command=None, name="patchwall"):
    """Those that do something themselves, by their whole names."""
    command = command or typer.main.get_command(build_app())
    if not hasattr(command, "commands"):
        yield name, command
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def test_every_command_has_an_example_in_its_help_and_explains_its_flags():
    assert [name for name, command in commands() if name not in command.help] == []
    flags = [(name, flag) for name, c in commands() for flag in c.params if flag.opts[0].startswith("-")]
    assert [(name, flag.name) for name, flag in flags if not flag.help] == []


def test_the_list_of_commands_cuts_no_sentence_short():
    listed = patchwall("--help", env={"COLUMNS": "80"}).stdout.partition("Commands:")[2].splitlines()
    assert len(listed) > 20
    assert [line for line in listed if line.endswith("...")] == []


def test_help_imports_nothing_heavy():
    code = "import sys, patchwall.cli.main as m; m.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic", "sqlalchemy", "docker", "httpx", "fastapi", "celery"} & set(loaded.split())


def test_the_shell_completes_commands():
    asking = {"_PATCHWALL_COMPLETE": "complete_bash", "COMP_WORDS": "patchwall veri", "COMP_CWORD": "1"}
    assert patchwall(env=asking).stdout.split() == ["verify"]
