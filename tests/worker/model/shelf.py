"""The example project, patches for it, and replies about it."""

from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from tests.support.cli import ROOT
from tests.support.repos import make_diff

PATH = "src/shelf/__init__.py"
OLD = (ROOT / "examples/python/project" / PATH).read_text()
FIXED = OLD.replace("len(items) // size", "(len(items) + size - 1) // size")
ONE_TOO_MANY = OLD.replace("len(items) // size", "len(items) // size + (len(items) != 4)")
CLAIM = "page_count counts a last page that is not full."
QUICK = {"strength": {"enabled": False}, "review": {"enabled": False}}


def reply_with(**bodies):
    tests = "".join(f"\n\ndef test_{name}():\n    {body}\n" for name, body in bodies.items())
    return f"Here you are:\n```python\nfrom shelf import *\n{tests}```\n"


def traces_for(repo, files, claim=CLAIM, config=None, **fields):
    patch = make_diff(repo, files if isinstance(files, dict) else {PATH: files})
    submission = Submission(patch=patch, repo=str(repo), claim=claim, config=QUICK | (config or {}), **fields)
    with Embedded(Settings.load()) as embedded:
        return list(embedded.verify([submission]))


def verdict(trace):
    return trace.verdict.outcome, trace.verdict.reason
