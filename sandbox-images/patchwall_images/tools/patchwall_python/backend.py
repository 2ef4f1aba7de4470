"""Calls one hook of a build backend. It runs as a script, in the builder's environment.

The build runs in a copy of the project, so that it leaves no litter in the tree.
"""

import importlib.metadata
import json
import os
import shutil
import sys

VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "VCS_VERSIONING_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
)

if __name__ == "__preload__":
    importlib.import_module(sys._xoptions["backend"])
elif __name__ == "__main__":
    recipe, hook, scratch = json.loads(sys.argv[1])
    if not any(map(os.path.exists, ("pyproject.toml", "setup.py"))):
        raise SystemExit("error: neither pyproject.toml nor setup.py is there, so nothing can be installed.")
    os.chdir(shutil.copytree(".", f"{scratch}/source", symlinks=True))
    reads = importlib.import_module("patchwall_reads")
    os.environ.update(dict.fromkeys(VERSION_VARIABLES, recipe["version"]), **{reads.FOLDER: scratch})
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    with open(f"{scratch}/log", "wb"):
        importlib.reload(reads)  # Now that it has a folder, it starts to watch.
    for name in recipe["newly_requires"]:
        importlib.metadata.distribution(name)
    sys.path[:0] = [os.path.abspath(folder) for folder in recipe["backend_path"]]
    module, _, attributes = recipe["backend"].partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    result = backend.build_wheel(scratch) if hook == "build_wheel" else getattr(backend, hook, list)()
    with open(f"{scratch}/answer.json", "w", encoding="utf-8") as file:
        json.dump(result, file)
