"""Three ways to run a patch's tests once: on the host, in a new container, and in SWE-bench's harness."""

import json
import os
import secrets
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from benchmarks.accuracy.releases import plain_python, run
from benchmarks.speed.product import COMMAND
from benchmarks.speed.projects import Patch, Repository

HARNESS = "swebench==5.0.2"
PYTEST = "-m pytest -q"
DOCKERFILE = """
FROM {python}
COPY site /site
ENV PYTHONPATH=/site
RUN python3 -m compileall -q /site
COPY testbed /testbed
WORKDIR /testbed
"""
EVALUATION = """#!/bin/bash
cd /testbed
: '>>>>> Start Test Output'
python3 -m pytest -rA
: '>>>>> End Test Output'
"""


def timed(*argv: str | Path, cwd: Path) -> float:
    """The command must succeed."""
    started = time.monotonic()
    run(*argv, cwd=cwd)
    return time.monotonic() - started


def _two_at_a_time(time_one: Callable[[int, Patch], float], patches: Sequence[Patch]) -> float:
    with ThreadPoolExecutor(2) as pool:
        lanes = pool.map(lambda lane: [time_one(lane, patch) for patch in patches[lane::2]], range(2))
        return statistics.median(seconds for lane in lanes for seconds in lane)


def _pytest_site(downloads: Path) -> Path:
    if not (site := downloads / "site").exists():
        run(plain_python(downloads), "-m", "pip", "install", "-q", "--target", site, "pytest", cwd=downloads)
    return site


def on_host(repository: Repository, patches: Sequence[Patch], downloads: Path) -> float:
    """Each lane keeps its checkout, and so its bytecode."""
    # Like the sandbox's, a distribution's Python is optimised, and one built by pyenv is not.
    system = Path("/usr/bin/python{}.{}".format(*sys.version_info))
    python = system if system.exists() else Path(sys.executable).resolve()
    script = f'git apply "$1" && PYTHONPATH="$2" "$3" {PYTEST}'
    site = _pytest_site(downloads)
    checkouts = [shutil.copytree(repository.path, f"{repository.path}-{lane}") for lane in range(2)]

    def time_one(lane: int, patch: Patch) -> float:
        seconds = timed("sh", "-c", script, "sh", patch.path, site, python, cwd=Path(checkouts[lane]))
        run("git", "apply", "-R", patch.path, cwd=Path(checkouts[lane]))
        return seconds

    return _two_at_a_time(time_one, patches)


def toolchain_image(name: str, cwd: Path) -> str:
    run(COMMAND, "images", "build", name, cwd=cwd)
    listed = run("docker", "images", "--format", "{{.Repository}}:{{.Tag}}", f"patchwall-{name}", cwd=cwd)
    return listed.decode().split()[0]


@contextmanager
def testbed_image(repository: Repository, downloads: Path) -> Iterator[str]:
    """Patchwall's own Python image, with pytest and a checkout."""
    context, tag = repository.path.with_name("image"), f"speed-baseline:{secrets.token_hex(4)}"
    shutil.copytree(_pytest_site(downloads), context / "site", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(repository.path, context / "testbed")
    (context / "Dockerfile").write_text(DOCKERFILE.format(python=toolchain_image("python", context)))
    run("docker", "build", "-q", "--network", "none", "-t", tag, ".", cwd=context)
    try:
        yield tag
    finally:
        run("docker", "rmi", tag, cwd=context)


def in_new_containers(image: str, patches: Sequence[Patch]) -> float:
    # With no network to set up, a container starts sooner.
    script = f'docker run --rm -i --network none {image} sh -c "git apply && python3 {PYTEST}" < "$1"'
    return _two_at_a_time(
        lambda _, patch: timed("sh", "-c", script, "sh", patch.path, cwd=patch.path.parent), patches
    )


def in_harness(
    image: str, patches: Sequence[Patch], proving: Sequence[str], downloads: Path
) -> tuple[float, float]:
    """Seconds to a patch's report, and seconds for which it holds one of the two workers."""
    folder, run_id = patches[0].path.with_name("harness"), secrets.token_hex(4)
    folder.mkdir()
    instance = {
        "image": image,
        "repo": "speed/speed",
        "version": "1",
        "eval_script": EVALUATION,
        "FAIL_TO_PASS": proving,
        "PASS_TO_PASS": [],
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        "model_name_or_path": "speed",
    }
    rows = [instance | {"instance_id": p.path.stem, "model_patch": p.path.read_text()} for p in patches]
    (folder / "rows.json").write_text(json.dumps(rows))
    module = (_harness_python(downloads), "-m", "swebench.harness.run_evaluation")
    options = ("-d", "rows.json", "-p", "rows.json", "-id", run_id, "--max_workers", "2")
    run("env", "HF_HUB_OFFLINE=1", *module, *options, cwd=folder)
    spans = [_spans(next(folder.glob(f"logs/**/{patch.path.stem}/report.json"))) for patch in patches]
    return statistics.median(span[0] for span in spans), statistics.median(span[1] for span in spans)


def _spans(report: Path) -> tuple[float, float]:
    if not json.loads(report.read_text())[report.parent.name]["resolved"]:
        raise RuntimeError(f"the harness did not resolve {report.parent.name}")
    log = report.with_name("run_instance.log")
    began = datetime.strptime(log.read_text()[:23], "%Y-%m-%d %H:%M:%S,%f").timestamp()
    return report.stat().st_mtime - began, log.stat().st_mtime - began


def _harness_python(downloads: Path) -> Path:
    python, stamp = downloads / "harness/bin/python", downloads / "harness" / HARNESS
    if not stamp.exists():
        run(sys.executable, "-m", "venv", "harness", cwd=downloads)
        run(python, "-m", "pip", "install", "-q", "--no-compile", HARNESS, cwd=downloads)
        stamp.touch()
    return python


def clean_build_and_test(repository: Repository, patch: Patch) -> float:
    """On the host, unoptimised as in the sandbox, and with every core."""
    checkout = Path(shutil.copytree(repository.path, f"{repository.path}-clean"))
    cores = len(os.sched_getaffinity(0))
    script = (
        'git apply "$1" && cmake -S . -B ../clean -G Ninja -DCMAKE_BUILD_TYPE=None && '
        f"cmake --build ../clean -j{cores} && ctest --test-dir ../clean --no-tests=error -j{cores}"
    )
    return timed("sh", "-c", script, "sh", patch.path, cwd=checkout)
