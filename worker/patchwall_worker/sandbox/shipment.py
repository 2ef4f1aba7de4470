"""The code that a sandbox gets at its start, so that changing it rebuilds no image."""

import hashlib
import json
from functools import cache
from pathlib import Path

import patchwall_images
from patchwall_worker.sandbox.protocol import TOOLS

IMAGES = Path(patchwall_images.__file__).parent
# Each imports only those before it.
_MODULES = ("wire", "kernel", "watches", "files", "places", "limits", "spawn", "preload", "commands", "main")
_BOOT = """\
import json, sys
for name, source in json.loads(sys.stdin.buffer.readline()):
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec"), vars(module))
module.main()
"""
BOOT_ARGUMENTS = ("-I", "-S", "-B", "-X", "utf8", "-c", _BOOT)


@cache
def runner_source(module: str) -> str:
    return (IMAGES / "runner" / f"{module}.py").read_text("utf-8")


@cache
def runner_line() -> bytes:
    """What the boot code reads first."""
    modules = [(f"patchwall_images.runner.{name}", runner_source(name)) for name in _MODULES]
    return json.dumps(modules).encode() + b"\n"


@cache
def tools() -> dict[str, bytes]:
    """By their path in the sandbox."""
    folder = IMAGES / "tools"
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {f"{TOOLS}/{path.relative_to(folder)}": path.read_bytes() for path in files}


@cache
def version() -> str:
    """Changes with the runner or any tool."""
    parts = [runner_line(), runner_source("forkserver").encode(), *tools().values()]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()
