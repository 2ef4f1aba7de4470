"""Calls one hook of a build backend. It runs as a script, in the builder's environment."""

import importlib
import json
import os
import sys

if __name__ == "__main__":
    reference, backend_path, hook, answer = json.loads(sys.argv[1])
    sys.path[:0] = [os.path.abspath(folder) for folder in backend_path]
    module, _, attributes = reference.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    if hook == "build_wheel":
        result = backend.build_wheel(os.path.dirname(answer))
    else:
        result = getattr(backend, hook, list)()
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(result, file)
