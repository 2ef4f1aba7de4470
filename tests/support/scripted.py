"""Drives runners over outcomes that were written down, with no sandbox."""

from patchwall_worker.driver import drive
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import Outcome


class Script:
    """Answers each command with the next outcome, and with success after the last."""

    def __init__(self, *outcomes, files=None):
        self._outcomes, self._files, self.started = list(outcomes), files or {}, []

    def run(self, argv, **options):
        self.started.append(" ".join(argv))
        return self._outcomes.pop(0) if self._outcomes else Outcome(0)

    def read(self, pattern):
        return {path: data for path, data in self._files.items() if path == pattern}

    def drive(self, *runners, **request):
        return drive(runners, Shell(self, deadline=0), TestRequest(**request))
