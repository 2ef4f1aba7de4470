"""Adds what a patch's poms name to the local repository. No plugin of theirs runs while there is a network.

Usage: python3 -m patchwall_jvm.maven_additions download|check [ARGUMENTS OF mvn...]
PATCHWALL_FOR_PLUGINS lists what the poms add to plugins' class paths, which resolving a plugin leaves out.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator

from . import runtime
from .maven import REPOSITORY, forget_origins, rehearse
from .runtime import BIN

_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_ASKED_FOR_LATE = {
    "org.junit.jupiter:junit-jupiter-api": ["org.junit.jupiter:junit-jupiter-engine"],
    "org.junit.platform:junit-platform-engine": ["org.junit.platform:junit-platform-launcher"],
    "org.apache.maven.plugins:maven-surefire-plugin": [
        f"org.apache.maven.surefire:surefire-{provider}"
        for provider in ("junit-platform", "junit3", "junit4", "junit47", "testng")
    ],
}
"""No pom names these. Surefire asks for them as the tests start, in the release of the other artifact."""
_UNREACHED = re.compile(r"Could not transfer .*(Unknown host|Connect(ion)? (refused|timed out)|PKIX).*")


def download(*arguments: str) -> None:
    """A module's siblings are not built, and some plugins never run, so only `check` can tell what lacks."""
    runtime.trust_the_host()
    options, variables = runtime.online_maven()
    maven = (BIN / "mvn").read_text().partition("\nexec ")[2].partition(" --offline")[0]
    command = [maven, *options, f"-Dmaven.repo.local={REPOSITORY}", *arguments, "--fail-never"]

    def run(goal: str, *more: str) -> None:
        argv = [*command, f"{_PLUGIN}:{goal}", *more]
        ran = subprocess.run(argv, env=variables, capture_output=True, text=True)
        if unreached := _UNREACHED.search(ran.stdout):
            sys.exit(f"Error: {unreached[0]}")

    before = {leader: _releases(leader) for leader in _ASKED_FOR_LATE}
    run("resolve")
    run("resolve-plugins")
    for artifact in (*_followers(before), *os.environ.get("PATCHWALL_FOR_PLUGINS", "").split()):
        run("get", "--non-recursive", f"-Dartifact={artifact}")
    forget_origins()


def _releases(artifact: str) -> set[str]:
    group, name = artifact.split(":")
    return {jar.parent.name for jar in REPOSITORY.joinpath(*group.split("."), name).glob("*/*.jar")}


def _followers(before: dict[str, set[str]]) -> Iterator[str]:
    """Only what the base's tests needed too, unless they did without the leader."""
    for leader, followers in _ASKED_FOR_LATE.items():
        for release in sorted(_releases(leader) - before[leader]):
            needed = (each for each in followers if _releases(each) or not before[leader])
            yield from (f"{each}:{release}" for each in needed if release not in _releases(each))


def check(*arguments: str) -> None:
    log = rehearse([BIN / "mvn", "-B", "-q", *arguments], {**os.environ, "PATCHWALL_GATES": "on"})
    if lacking := re.search(r"(?m)^.*ERROR.*(in offline mode|system is offline).*", log):
        sys.exit(lacking[0])


if __name__ == "__main__":
    {"download": download, "check": check}[sys.argv[1]](*sys.argv[2:])
