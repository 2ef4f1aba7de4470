"""Usage: python_tool.py install PLAN, add PLAN, or build or test with a request in JSON on standard input."""

import importlib
import sys

if __name__ == "__main__":
    importlib.import_module(f"patchwall_python.{sys.argv[1]}").main()
