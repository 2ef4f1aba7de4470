"""Sets Gradle up, so that /env/bin/gradle builds and tests the project without a network.

Usage: python3 -m patchwall_jvm.gradle OLDEST_JDK NEWEST_JDK GRADLE_VERSION [ARGUMENTS OF gradle...]
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from . import runtime
from .runtime import BIN, HERE, JDK, JVM

GRADLE, HOME = Path("/env/gradle"), Path("/build/gradle")
DEPENDENCIES, SEED, ARCHIVE = GRADLE / "dependencies", GRADLE / "seed", GRADLE / "classes.jsa"
_LARGE = 1 << 20
_NEWEST_JDK = {(5, 0): 11, (7, 3): 17, (8, 5): 21, (9, 1): 25}
"""The last JDK with long-term support on which each release runs."""
_SETTINGS = {
    "org.gradle.java.home": JDK,
    "org.gradle.java.installations.auto-download": "false",
    "org.gradle.java.installations.auto-detect": "false",
    "org.gradle.daemon": "false",
    "org.gradle.caching": "false",
    "org.gradle.configuration-cache": "false",
    "org.gradle.unsafe.configuration-cache": "false",
    "org.gradle.vfs.watch": "false",
    "org.gradle.console": "plain",
    "org.gradle.welcome": "never",
    "kotlin.compiler.execution.strategy": "in-process",
}
_OPENED = (
    *(
        f"java.base/java.{name}"
        for name in ["lang", "lang.invoke", "util", "util.concurrent.atomic", "net", "nio.charset"]
    ),
    *("java.prefs/java.util.prefs", "java.xml/javax.xml.namespace"),
    *(f"jdk.compiler/com.sun.tools.javac.{name}" for name in ("api", "util")),
)
"""What Gradle opens to a daemon that it forks."""
_LAUNCHER = """#!/bin/sh
[ -d {home} ] || cp -a {seed} {home} || exit
export JAVA_HOME={jdk} GRADLE_USER_HOME={home} GRADLE_RO_DEP_CACHE={dependencies}
exec {command} --offline "$@"
"""
_TOOLCHAIN = re.compile(r"(?:matching|request).*\{languageVersion=(\d+)")
_LEVEL = re.compile(r"(?:invalid (?:target|source) release:|release version) (\d+)")
_UNRESOLVED = re.compile(
    r"Could not (resolve|find|download|GET|HEAD) (?!method)|Plugin \[id: .* was not found"
)


def install_gradle(wanted: str) -> tuple[Path, tuple[int, ...]]:
    """Gives its folder and its version."""
    prefix = GRADLE / "release"
    runtime.from_conda_forge(str(prefix), "--nearest", "gradle", wanted)
    for jar in prefix.rglob("lib/gradle-launcher-*.jar"):
        return jar.resolve().parents[1], tuple(map(int, re.findall(r"\d+", jar.name)))
    sys.exit(f"Error: the build asks for Gradle {wanted}, and no release of that series could be installed.")


def install_jdk(oldest: int, newest: int, gradle: tuple[int, ...]) -> int:
    """It must run Gradle. A toolchain that cannot is installed beside it."""
    low = 17 if gradle >= (9,) else 8
    high = max([8, *(jdk for release, jdk in _NEWEST_JDK.items() if gradle >= release)])
    fits = max(oldest, low) <= min(newest, high)
    version = runtime.install_jdk(*((max(oldest, low), min(newest, high)) if fits else (low, high)))
    runtime.install_jacoco("mvn")
    return version


def write_settings(home: Path) -> None:
    """Those of the user's folder overrule the project's."""
    toolchains = ",".join(str(path.parents[1]) for path in Path("/env").glob("openjdk*/lib/jvm/bin/javac"))
    settings = {**_SETTINGS, "org.gradle.java.installations.paths": toolchains}
    (home / "init.d").mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "hooks.gradle", home / "init.d")
    (home / "gradle.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def java_options() -> list[str]:
    """The project's own, over ours for a short life."""
    properties = Path("gradle.properties")
    text = properties.read_text("latin-1").replace("\\\n", " ") if properties.exists() else ""
    own = " ".join(re.findall(r"(?m)^\s*org\.gradle\.jvmargs\s*[=:](.*)", text)[-1:])
    options = ["-XX:TieredStopAtLevel=1", *([] if re.search(r"Use\w+GC", own) else ["-XX:+UseSerialGC"])]
    options += [] if "-Xmx" in own else ["-Xmx1g"]
    options += [] if "-Dfile.encoding" in own else ["-Dfile.encoding=UTF-8"]
    if (JDK / "lib/modules").exists():
        options += [f"--add-opens={package}=ALL-UNNAMED" for package in _OPENED]
    return options + shlex.split(own)


def command(release: Path, options: list[str]) -> list[str]:
    """Gradle forks no daemon if it was started with just the options that it would give one."""
    jar = next(
        path for name in ("gradle-cli-main", "launcher") for path in release.glob(f"lib/gradle-{name}-*.jar")
    )
    start = [str(JDK / "bin/java"), *options, "-cp", str(jar), "org.gradle.launcher.GradleMain"]
    wanted = " ".join(f'"{option}"' for option in options)
    return [*start, f"-Dorg.gradle.jvmargs={wanted}", "-Dorg.gradle.internal.instrumentation.agent=false"]


def rehearse(*argv: str | Path) -> str:
    """Runs no test but the canary."""
    out = Path(tempfile.mkdtemp())
    (out / "selection").touch()
    variables = {"PATCHWALL_OUT": str(out), "PATCHWALL_CANARY": "setuprehears", "PATCHWALL_GATES": "on"}
    variables.update(JAVA_HOME=str(JDK), GRADLE_USER_HOME=str(HOME))
    return runtime.output("env", *map("=".join, variables.items()), *argv, "--quiet", "--continue", "test")


def resolve(release: Path, arguments: tuple[str, ...]) -> str:
    """Only Gradle can tell which toolchains a script asks for."""
    network = [f"-D{name}={value}" for name, value in runtime.network_properties().items()]
    while True:
        write_settings(HOME)
        log = rehearse(*command(release, java_options() + network), *arguments, "patchwallResolve")
        if not (asked := _TOOLCHAIN.search(log)):
            return log
        prefix = f"/env/openjdk{asked[1]}"
        if Path(prefix).exists() or not runtime.from_conda_forge(prefix, f"openjdk={asked[1]}"):
            sys.exit(f"{log}\nError: the build asks for JDK {asked[1]} as a toolchain, and none fits.")


def keep_dependencies() -> None:
    """As Gradle's read-only cache, which must have no locks."""
    (cache := HOME / "caches/modules-2").mkdir(parents=True, exist_ok=True)
    DEPENDENCIES.mkdir()
    shutil.copytree(
        cache, DEPENDENCIES / cache.name, ignore=shutil.ignore_patterns("*.lock", "gc.properties")
    )
    shutil.rmtree(HOME)
    write_settings(SEED)


def keep_compiled_scripts() -> None:
    """Gradle writes to its user folder, so a build starts with a copy. Large files in that are links."""
    for name in ("daemon", ".tmp", "caches/modules-2", "caches/journal-1"):
        shutil.rmtree(HOME / name, ignore_errors=True)
    shutil.rmtree(SEED)
    shutil.copytree(HOME, SEED)
    (GRADLE / "large").mkdir()
    for number, jar in enumerate([path for path in SEED.rglob("*.jar") if path.stat().st_size > _LARGE]):
        jar.symlink_to(jar.replace(GRADLE / "large" / f"{number}-{jar.name}"))


def write_launcher(release: Path, options: list[str]) -> None:
    places = {"home": HOME, "seed": SEED, "jdk": JDK, "dependencies": DEPENDENCIES}
    (BIN / "gradle").write_text(_LAUNCHER.format(command=shlex.join(command(release, options)), **places))
    (BIN / "gradle").chmod(0o755)


def main(oldest: str, newest: str, wanted: str, *arguments: str) -> None:
    release, version = install_gradle(os.environ.get("PATCHWALL_GRADLE") or wanted)
    jdk = install_jdk(int(oldest), int(newest), version)
    log = resolve(release, arguments)
    if (level := _LEVEL.search(log)) and int(level[1]) > jdk:
        jdk = install_jdk(int(level[1]), 99, version)
        log = resolve(release, arguments)
    if unresolved := [line.strip(" >") for line in log.splitlines() if _UNRESOLVED.search(line)]:
        sys.exit(f"{log}\nError: Gradle could not download all that the build needs. {unresolved[-1]}")
    if not (JVM / "resolved").exists():
        sys.exit(f"{log}\nError: the build asks for Gradle {wanted}, and fails under {release.name}.")
    keep_dependencies()
    options = java_options()
    # An archive of the classes that Gradle loads shortens each later start.
    write_launcher(release, options + [f"-XX:ArchiveClassesAtExit={ARCHIVE}"] * (jdk >= 13))
    print(rehearse(BIN / "gradle", *arguments, "--rerun-tasks")[-4000:])
    keep_compiled_scripts()
    write_launcher(
        release, options + [f"-XX:SharedArchiveFile={ARCHIVE}", "-Xlog:cds*=off"] * ARCHIVE.exists()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
