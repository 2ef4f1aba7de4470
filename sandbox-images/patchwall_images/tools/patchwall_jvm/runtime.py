"""The part of set-up that every build tool needs: a JDK, the host's network settings, JaCoCo and our classes.

It leaves the JDK at /env/jdk, `java` and `javac` in /env/bin, and the rest in /env/jvm.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit
from xml.sax.saxutils import escape

HERE = Path(__file__).parent
JDK, JVM, BIN = Path("/env/jdk"), Path("/env/jvm"), Path("/env/bin")
CLASSES = JVM / "classes"
JACOCO = "0.8.14"
_TRUST_STORE = Path("/tmp/patchwall-trust.jks")
LONG_TERM = (17, 21, 25, 11, 8)
_FETCHING_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>patchwall</groupId><artifactId>fetch</artifactId><version>1</version><packaging>pom</packaging>
<build><plugins><plugin><groupId>org.jacoco</groupId><artifactId>org.jacoco.core</artifactId>
<version>{}</version><extensions>true</extensions><dependencies><dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version><classifier>{}</classifier><type>{}</type>
<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
</dependency></dependencies></plugin></plugins></build></project>"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def from_conda_forge(prefix: str, *specs: str) -> bool:
    return subprocess.call([sys.executable, HERE.parent / "conda_forge.py", prefix, *specs]) == 0


def machines(program: str) -> str | None:
    """The image's or the host's, and not one that set-up has installed."""
    return shutil.which(program, path=os.environ["PATH"].replace(f"{BIN}:", ""))


def _home_and_version(java: str | Path) -> tuple[Path, int]:
    found = dict(re.findall(r"(java\.\S+) = (.*)", output(java, "-XshowSettings:properties", "-version")))
    home = Path(found["java.home"])
    return home.parent if home.name == "jre" else home, int(
        found["java.specification.version"].split(".")[-1]
    )


def install_jdk(oldest: int, newest: int) -> int:
    """Takes the machine's JDK if its version lies between the two. Gives the version."""
    if wanted := os.environ.get("PATCHWALL_JDK"):
        if not wanted.isdigit():
            sys.exit(f"Error: no JDK has the version {wanted!r}.")
        oldest = newest = int(wanted)
    java = machines("java")
    home, version = _home_and_version(java) if java else (JDK, 0)
    if not (oldest <= version <= newest and (home / "bin/javac").exists()):
        version = next((each for each in LONG_TERM if oldest <= each <= newest), oldest)
        prefix = f"/env/openjdk{version}"
        if not (os.path.exists(prefix) or from_conda_forge(prefix, f"openjdk={version}")):
            sys.exit(f"Error: the build asks for JDK {version}, which could not be installed.")
        home, _ = _home_and_version(f"{prefix}/bin/java")
    BIN.mkdir(exist_ok=True)
    for link, target in ((JDK, home), *((BIN / name, JDK / "bin" / name) for name in ("java", "javac"))):
        link.unlink(missing_ok=True)
        link.symlink_to(target)
    shutil.rmtree(JVM, ignore_errors=True)
    CLASSES.mkdir(parents=True)
    compile_ours("Canary", "TrustStore")
    trust_the_host()
    return version


def trust_the_host() -> None:
    if bundle := os.environ.get("SSL_CERT_FILE"):
        subprocess.check_call([BIN / "java", "-cp", CLASSES, "patchwall.TrustStore", bundle, _TRUST_STORE])


def compile_ours(*names: str, class_path: str = "") -> None:
    options = ["-nowarn", "-Xlint:-options", "-proc:none", "-source", "8", "-target", "8", "-d", str(CLASSES)]
    sources = [HERE / f"{name}.java" for name in names]
    subprocess.check_call([BIN / "javac", *options, "-cp", f"{CLASSES}:{class_path}", *sources])


def _proxies() -> dict[str, SplitResult]:
    found = {
        scheme: _either_case(f"{scheme}_proxy") or _either_case("all_proxy") for scheme in ("https", "http")
    }
    return {scheme: urlsplit(url if "://" in url else f"//{url}") for scheme, url in found.items() if url}


def _either_case(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def _direct_hosts() -> str:
    hosts = [host.lstrip(".") for host in _either_case("no_proxy").replace(",", " ").split()]
    return "|".join(pattern for host in hosts for pattern in (host, f"*.{host}"))


def network_properties() -> dict[str, str]:
    """System properties with the host's certificates and proxies, which Java does not take from variables."""
    found = {}
    if _TRUST_STORE.exists():
        store = "javax.net.ssl.trustStore"
        found = {store: str(_TRUST_STORE), f"{store}Type": "JKS", f"{store}Password": "changeit"}
    for scheme, url in _proxies().items():
        parts = {"Host": url.hostname, "Port": url.port or 80, "User": url.username, "Password": url.password}
        found.update({f"{scheme}.proxy{name}": unquote(str(value)) for name, value in parts.items() if value})
        found["http.nonProxyHosts"] = _direct_hosts()
    return found


def online_maven() -> tuple[list[str], dict[str, str]]:
    """Arguments and variables that give Maven the host's mirrors, proxies and certificates."""
    properties, settings = network_properties(), Path.home() / ".m2/settings.xml"
    arguments = ["-B", "-q", *(["-s", str(settings)] if settings.exists() else [])]
    tags = {"host": "Host", "port": "Port", "username": "User", "password": "Password"}
    proxies = ""
    for scheme in _proxies():
        values = {tag: properties.get(f"{scheme}.proxy{name}") for tag, name in tags.items()}
        values.update(id=f"host-{scheme}", protocol=scheme, nonProxyHosts=_direct_hosts())
        proxies += "<proxy>{}</proxy>".format(
            "".join(f"<{k}>{escape(v)}</{k}>" for k, v in values.items() if v)
        )
    if proxies:
        extra = Path("/tmp/patchwall-proxies.xml")
        extra.write_text(f"<settings><proxies>{proxies}</proxies></settings>", "utf-8")
        arguments += ["-gs", str(extra)]
    trust = " ".join(f"-D{name}={value}" for name, value in properties.items() if "ssl" in name)
    options = f"{os.environ.get('MAVEN_OPTS', '')} {trust} -XX:TieredStopAtLevel=1 -Djansi.noreset=true"
    return arguments, {**os.environ, "JAVA_HOME": str(JDK), "MAVEN_OPTS": options}


def fetch(maven: str, coordinates: str) -> list[Path]:
    """Downloads `group:artifact:version:classifier:type` and JaCoCo's library, with no plugin to do it."""
    folder, (arguments, variables) = Path(tempfile.mkdtemp()), online_maven()
    (folder / "pom.xml").write_text(_FETCHING_POM.format(JACOCO, *map(escape, coordinates.split(":"))))
    command = [maven, *arguments, f"-Dmaven.repo.local={folder}/repository", "validate"]
    if subprocess.call(command, cwd=folder, env=variables):
        sys.exit(f"Error: {coordinates} could not be downloaded.")
    return [path for path in folder.glob("repository/**/*") if path.suffix in (".jar", ".gz")]


def install_jacoco(maven: str) -> None:
    (JVM / "lib").mkdir()
    for jar in fetch(maven, f"org.jacoco:org.jacoco.agent:{JACOCO}:runtime:jar"):
        shutil.copy(jar, JVM / ("agent.jar" if jar.name.endswith("-runtime.jar") else "lib"))
    compile_ours("Lines", class_path=f"{JVM}/lib/*")
