"""Sets Maven up, so that /env/bin/mvn builds and tests the project without a network.

Usage: python3 -m patchwall_jvm.maven OLDEST_JDK NEWEST_JDK MAVEN_VERSION [ARGUMENTS OF mvn...]
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import runtime
from .runtime import BIN, CLASSES, JDK, JVM

REPOSITORY, ARCHIVE = Path("/env/m2"), JVM / "maven.jsa"
_ROLES = ("AbstractMavenLifecycleParticipant", "execution.MojoExecutionListener")
_COMPONENT = """<component><role>org.apache.maven.{}</role><role-hint>patchwall</role-hint>
<implementation>patchwall.MavenHooks</implementation></component>"""
_LAUNCHER = """#!/bin/sh
grep -qs 'Use.*GC' .mvn/jvm.config || collector=-XX:+UseSerialGC
quick="-XX:TieredStopAtLevel=1 $collector {archive}"
export JAVA_HOME={jdk} MAVEN_OPTS="$quick -Djansi.noreset=true -Duser.home=$HOME $MAVEN_OPTS"
exec {maven} --offline -Dmaven.repo.local={repository} "$@"
"""
_UNRESOLVED = re.compile(
    r"Could not (resolve|transfer|find artifact|collect)|could not be resolved|Non-resolvable"
    r"|Failed to (read art|collect)"
)
_NOT_COMPILED = re.compile(r"Failed to execute goal \S*(compiler|kotlin)")
_TOO_OLD = re.compile(
    r"(?:invalid (?:target|source) release:|release version|JDK.* allowed range \[?) ?(\d\d)"
    r"|class file version (\d\d)\.0\)"
)


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def install_maven(wanted: str) -> Path:
    """The machine's own will do if it is of the wanted series or a later one. Gives its folder."""
    machines = runtime.machines("mvn")
    described = runtime.output("env", f"JAVA_HOME={JDK}", machines or "mvn", "-B", "--version")
    if not (machines and (found := re.search(r"Apache Maven (\S+).*\nMaven home: (.*)", described))):
        sys.exit(f"Error: this image has no Maven that starts. {described}")
    runtime.install_jacoco(machines)
    exact = os.environ.get("PATCHWALL_MAVEN")
    if found[1] == exact if exact else numbers(found[1])[:2] >= numbers(wanted)[:2]:
        return Path(found[2])
    files = runtime.fetch(machines, f"org.apache.maven:apache-maven:{exact or wanted}:bin:tar.gz")
    (home := JVM / "maven").mkdir()
    archive = next(path for path in files if path.suffix == ".gz")
    subprocess.check_call(["tar", "-xzf", archive, "-C", home, "--strip-components=1"])
    return home


def install_hooks(home: Path) -> None:
    runtime.compile_ours("MavenHooks", class_path=f"{home}/lib/*")
    (folder := CLASSES / "META-INF/plexus").mkdir(parents=True)
    components = "".join(map(_COMPONENT.format, _ROLES))
    (folder / "components.xml").write_text(
        f"<component-set><components>{components}</components></component-set>"
    )


def rehearse(command: list[str | Path], variables: dict[str, str]) -> str:
    """Runs no test but the canary. Only a real run shows which of its providers Surefire will ask for."""
    out = Path(tempfile.mkdtemp())
    (out / "selection").touch()
    variables = {**variables, "PATCHWALL_OUT": str(out), "PATCHWALL_CANARY": "setuprehears"}
    # A module that fails, if only because of the canary, must not keep later ones from their downloads.
    command = [*command, f"-Dmaven.ext.class.path={CLASSES}", "--fail-never", "test"]
    ran = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return ran.stdout.decode(errors="replace")


def online(home: Path, *arguments: str, gates: str = "on") -> str:
    options, variables = runtime.online_maven()
    command: list[str | Path] = [home / "bin/mvn", *options, f"-Dmaven.repo.local={REPOSITORY}", *arguments]
    return rehearse(command, {**variables, "PATCHWALL_GATES": gates})


def forget_origins() -> None:
    """Maven would otherwise refuse what came from a mirror that it no longer knows, and keep its address."""
    for path in list(REPOSITORY.rglob("*")):
        if (
            path.name in ("_remote.repositories", "resolver-status.properties")
            or path.suffix == ".lastUpdated"
        ):
            path.unlink()
        elif path.match("maven-metadata-*.xml") and not path.with_name("maven-metadata-local.xml").exists():
            shutil.copy(path, path.with_name("maven-metadata-local.xml"))


def write_launcher(home: Path, archive: str) -> None:
    launcher = _LAUNCHER.format(jdk=JDK, maven=home / "bin/mvn", repository=REPOSITORY, archive=archive)
    (BIN / "mvn").write_text(launcher)
    (BIN / "mvn").chmod(0o755)


def install(oldest: int, newest: int, maven: str) -> tuple[int, Path]:
    version = runtime.install_jdk(oldest, newest)
    install_hooks(home := install_maven(maven))
    return version, home


def another_jdk(log: str, version: int, oldest: int) -> tuple[int, int] | None:
    """A parent pom or a compiler's plugin may need a certain JDK, and only a failed build shows that."""
    if os.environ.get("PATCHWALL_JDK") or os.environ.get("PATCHWALL_RUNTIME_DOWNLOADS") == "off":
        return None
    if (level := _TOO_OLD.search(log)) and (needed := int(level[1] or int(level[2]) - 44)) > version:
        return needed, 99
    older = min(each for each in (*runtime.LONG_TERM, version) if each >= oldest)
    return (older, older) if older < version and _NOT_COMPILED.search(log) else None


def main(oldest: str, newest: str, maven: str, *arguments: str) -> None:
    version, home = install(int(oldest), int(newest), maven)
    log = online(home, *arguments)
    if not _UNRESOLVED.search(log) and (other := another_jdk(log, version, int(oldest))):
        version, home = install(*other, maven)
        if _NOT_COMPILED.search(log := online(home, *arguments)) and other[0] == other[1]:
            version, home = install(int(oldest), int(newest), maven)  # The older one was no help.
    if "Failed to execute goal" in log and not _UNRESOLVED.search(log):
        # Other commits share this environment, and need what lies beyond this one's failure.
        log += online(home, *arguments, "-Dmaven.compiler.failOnError=false", gates="")
    if unresolved := [line for line in log.splitlines() if _UNRESOLVED.search(line) and "ERROR" in line]:
        sys.exit("\n".join(unresolved))
    if "patchwall.MavenHooks" in log or "Patchwall could not prepare" in log:
        sys.exit(f"{log}\nError: Patchwall's extension does not work with this Maven or this Surefire.")
    forget_origins()
    if version >= 13:  # An archive of the classes that Maven loads shortens each later start.
        write_launcher(home, f"-XX:ArchiveClassesAtExit={ARCHIVE}")
        for marker in Path().glob("**/maven-status"):
            shutil.rmtree(marker)
        rehearse([BIN / "mvn", "-B", "-q", *arguments], dict(os.environ))
    write_launcher(home, f"-XX:SharedArchiveFile={ARCHIVE} -Xlog:cds*=off" if ARCHIVE.exists() else "")


if __name__ == "__main__":
    main(*sys.argv[1:])
