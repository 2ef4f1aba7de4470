"""Run in a tree, by the Python that has the backends: builds its wheel, and installs that in a folder.

These are the two steps of `pip install .`, in one process and with no isolation, at half the cost.
"""

import sys
import tempfile
import tomllib
from importlib import import_module
from pathlib import Path

from installer import install
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile


def main(site: str, python: str) -> None:
    manifest = Path("pyproject.toml")
    system = tomllib.loads(manifest.read_text()).get("build-system", {}) if manifest.exists() else {}
    module, _, attribute = system.get("build-backend", "setuptools.build_meta:__legacy__").partition(":")
    backend = getattr(import_module(module), attribute) if attribute else import_module(module)
    places = dict.fromkeys(["purelib", "platlib", "data", "headers"], site) | {"scripts": f"{site}/bin"}
    with tempfile.TemporaryDirectory() as out, WheelFile.open(Path(out, backend.build_wheel(out))) as wheel:
        install(wheel, SchemeDictionaryDestination(places, python, "posix"), {})


if __name__ == "__main__":
    main(*sys.argv[1:])
