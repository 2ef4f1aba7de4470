import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Environments take seconds to build, so all tests, and later runs of them, share one cache.
CACHE = Path(os.environ.get("PATCHWALL_TEST_CACHE") or Path(__file__).parent.parent / ".cache/tests")

# A run started in the background ignores these signals, and so would the commands that tests interrupt.
for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)


@pytest.fixture(scope="session", autouse=True)
def _session_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PATCHWALL_")]:
            patch.delenv(name)
        patch.setenv("PATCHWALL_CACHE", str(CACHE))
        patch.setenv("PATCHWALL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PATCHWALL_PULL_SERVICES", "off")  # Tests ask no registry of images but their own.
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PATCHWALL_HOME", str(path))
    return path
