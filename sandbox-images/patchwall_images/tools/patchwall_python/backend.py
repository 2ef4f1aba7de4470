"""Calls one hook of a build backend. It runs as a script, in the builder's environment."""

import importlib.metadata
import json
import os
import sys

if __name__ == "__main__":
    recipe, hook, answer = json.loads(sys.argv[1])
    if not any(map(os.path.exists, ("pyproject.toml", "setup.py"))):
        raise SystemExit("error: neither pyproject.toml nor setup.py is there, so nothing can be installed.")
    for name in recipe["newly_requires"]:
        importlib.metadata.distribution(name)
    sys.path[:0] = [os.path.abspath(folder) for folder in recipe["backend_path"]]
    module, _, attributes = recipe["backend"].partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    if hook == "build_wheel":
        result = backend.build_wheel(os.path.dirname(answer))
    else:
        result = getattr(backend, hook, list)()
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(result, file)
