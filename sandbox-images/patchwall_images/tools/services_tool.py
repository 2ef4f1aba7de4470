"""Usage: services_tool.py install PLAN, or start PLAN. It runs isolated from the project's modules."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(__file__))
    sys.exit(importlib.import_module(f"patchwall_services.{sys.argv[1]}").main())
