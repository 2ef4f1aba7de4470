"""Downloads source releases, each through its registry's own client."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def run(*argv: str | Path, cwd: Path) -> str:
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"{argv[0]} failed: {(done.stdout + done.stderr).strip()[-500:]}")
    return done.stdout


def download(source: str, package: str, target: Path) -> str:
    """Unpack the newest release into `target`, and return the release's name."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = {"pypi": _from_pypi, "debian": _from_debian, "crates": _from_crates}[source](
            package, Path(scratch)
        )
        shutil.move(tree, target)
    # A repository holds none of the files that packaging adds.
    for generated in [*target.glob("**/*.egg-info"), *target.glob(".cargo-checksum.json")]:
        shutil.rmtree(generated) if generated.is_dir() else generated.unlink()
    return tree.name


def _unpack(archive: Path) -> Path:
    with tarfile.open(archive) as contents:
        contents.extractall(archive.parent / "unpacked", filter="data")
    return next((archive.parent / "unpacked").iterdir())


def _from_pypi(package: str, scratch: Path) -> Path:
    pip = [Path(sys.base_prefix, "bin/python3"), "-m", "pip"]
    run(*pip, "download", "--no-deps", "--no-binary", package, package, cwd=scratch)
    return _unpack(next(scratch.glob("*.tar.gz")))


def _from_debian(package: str, scratch: Path) -> Path:
    """With lists of its own, since few machines have source packages switched on."""
    fields = "deb-src $(REPO_URI) $(RELEASE) main"
    lines = run("apt-get", "indextargets", "--no-release-info", "--format", fields, cwd=scratch).splitlines()
    lines = [line for line in lines if "security" not in line]  # It lists sources that it does not hold.
    (scratch / "sources.list").write_text("\n".join(sorted(set(lines))) + "\n")
    (scratch / "lists/partial").mkdir(parents=True)
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "none",
        "State::Lists": "lists",
        "Cache": ".",
    }
    apt = ["apt-get", *(f"-oDir::{key}={scratch / name}" for key, name in places.items())]
    run(*apt, "update", cwd=scratch)
    run(*apt, "source", "--download-only", package, cwd=scratch)
    tree = _unpack(next(path for path in scratch.glob("*.orig.tar.*") if path.suffix != ".asc"))
    # Debian takes a bundled GoogleTest out of a release, and has a patch that uses the system's instead.
    with tarfile.open(next(scratch.glob("*.debian.tar.*"))) as packaging:
        packaging.extractall(scratch, filter="data")
    for patch in scratch.glob("debian/patches/*googletest*"):
        run("patch", "-p1", "--no-backup-if-mismatch", "-i", patch, cwd=tree)
    return tree


def _from_crates(package: str, scratch: Path) -> Path:
    run("cargo", "init", "--lib", "--vcs", "none", "--name", "survey", cwd=scratch)
    run("cargo", "add", package, cwd=scratch)
    crates = json.loads(run("cargo", "metadata", "--format-version", "1", cwd=scratch))["packages"]
    folder = next(Path(c["manifest_path"]).parent for c in crates if c["name"] == package.partition("@")[0])
    return Path(shutil.copytree(folder, scratch / folder.name))
