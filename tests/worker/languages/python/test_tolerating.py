import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.tolerating import tolerating


@pytest.mark.parametrize(
    "source",
    [
        "from os import absent, sep\nimport json\n",
        "import json; from os import sep\n",
        "from os import (\n    sep,\n); import json\n",
        "from os import *\nimport json\n",
    ],
)
def test_every_name_that_exists_is_still_bound(source):
    names = {}
    exec(tolerating(Tree.of({"test_a.py": source}), "test_a.py"), names)
    assert {"json", "sep"} <= names.keys()
