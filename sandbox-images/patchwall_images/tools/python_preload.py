"""Does the part of every pytest run that needs no repository, once, in the process that runs fork from."""

import gc
import importlib
import os
import sys

sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
try:
    importlib.import_module("patchwall_python.build")
    importlib.import_module("patchwall_python.test").warm_up()
except ImportError:
    pass  # The run itself will meet the same error, and report it.
gc.freeze()
