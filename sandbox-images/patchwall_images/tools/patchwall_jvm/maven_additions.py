"""Adds what a patch's poms name to the local repository. No plugin of theirs runs while there is a network.

Usage: python3 -m patchwall_jvm.maven_additions download|check [ARGUMENTS OF mvn...]
"""

from __future__ import annotations

import os
import re
import subprocess
import sys

from . import runtime
from .maven import REPOSITORY, forget_origins, rehearse
from .runtime import BIN

_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_UNREACHED = re.compile(r"Could not transfer .*(Unknown host|Connect(ion)? (refused|timed out)|PKIX).*")


def download(*arguments: str) -> None:
    """A module's siblings are not built, and some plugins never run, so only `check` can tell what lacks."""
    runtime.trust_the_host()
    options, variables = runtime.online_maven()
    maven = (BIN / "mvn").read_text().partition("\nexec ")[2].partition(" --offline")[0]
    command = [maven, *options, f"-Dmaven.repo.local={REPOSITORY}", *arguments, "--fail-never"]
    for goal in ("resolve", "resolve-plugins"):
        ran = subprocess.run([*command, f"{_PLUGIN}:{goal}"], env=variables, capture_output=True, text=True)
        if unreached := _UNREACHED.search(ran.stdout):
            sys.exit(f"Error: {unreached[0]}")
    forget_origins()


def check(*arguments: str) -> None:
    log = rehearse([BIN / "mvn", "-B", "-q", *arguments], dict(os.environ))
    if lacking := re.search(r"(?m)^.*ERROR.*(in offline mode|system is offline).*", log):
        sys.exit(lacking[0])


if __name__ == "__main__":
    {"download": download, "check": check}[sys.argv[1]](*sys.argv[2:])
