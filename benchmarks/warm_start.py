"""What a warm set-up and a service's reset cost.

python -m benchmarks.warm_start [--backend docker] [IMAGE...]
"""

import argparse
import statistics
import threading
import time

from patchwall_core.config import Config, SandboxConfig
from patchwall_core.settings import Settings
from patchwall_core.tree import Tree
from patchwall_worker.runners.services import ServedShell, Services
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.protocol import Environment

ROUNDS = 5
NO_FILES = Tree.of({})


def timed(image: str, config: SandboxConfig) -> tuple[float, float]:
    """From a new pool to a sandbox with a tree, and from a second reset to a server that is ready."""
    services = Services(Config.model_validate({"services": {"server": image}}).services)
    started = time.perf_counter()
    with (
        SandboxPool(Settings.load().home) as pool,
        pool.lease(
            tenant="benchmark",
            job="benchmark",
            environment=services.added_to(Environment(toolchain_image="python", programs=("python3",))),
            tree=NO_FILES,
            config=config,
            setup_seconds=900,
            stop=threading.Event(),
        ) as sandbox,
    ):
        sandbox.reset(NO_FILES)
        set_up = time.perf_counter() - started
        for _ in range(2):
            started = time.perf_counter()
            sandbox.reset(NO_FILES)
            if not ServedShell(sandbox, time.monotonic() + 60, services=services).run(["true"]).ok:
                raise SystemExit(f"{image} did not start.")
        return set_up, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", default=["postgres:16", "redis", "mariadb", "mysql"])
    parser.add_argument("--backend", choices=["docker", "bubblewrap"])
    given = parser.parse_args()
    for image in given.images:
        _, *warm = (timed(image, SandboxConfig(backend=given.backend)) for _ in range(1 + ROUNDS))
        set_up, reset = (statistics.median(column) for column in zip(*warm, strict=True))
        print(f"{image}: a warm set-up takes {set_up:.2f} s, and a reset {reset:.2f} s.", flush=True)


if __name__ == "__main__":
    main()
