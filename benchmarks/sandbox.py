"""What a sandbox's steps cost, by backend and size of tree.

python benchmarks/sandbox.py --backend docker --files 100 50000
"""

import argparse
import resource
import statistics
import threading
import time
from collections.abc import Callable

from patchwall_core.config import SandboxConfig
from patchwall_core.settings import Settings
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.protocol import Environment, Sandbox


def report(step: str, action: Callable[[int], object], rounds: int) -> None:
    times = []
    for number in range(rounds):
        started = time.perf_counter()
        action(number)
        times.append(time.perf_counter() - started)
    print(f"  {step:<30}{statistics.median(times) * 1000:>10.1f} ms")


def measure(sandbox: Sandbox, files: int, rounds: int) -> None:
    tree = Tree.of({f"src/{n // 50}/{n}.py": f"VALUE = {n}\n" * 100 for n in range(files)})
    edited = [tree.with_files({"src/0/0.py": f"EDIT = {n}\n"}) for n in range(rounds)]
    report("start and first tree", lambda _: sandbox.reset(tree), 1)
    report("run `true`", lambda _: sandbox.run(["true"], seconds=60), rounds)
    sandbox.run(["sh", "-c", "head -c 10000000 /dev/urandom > /build/product"], seconds=60)
    report("keep a 10 MB build", lambda _: sandbox.keep("benchmark"), 1)
    report("reset to an edit, with it", lambda n: sandbox.reset(edited[n], start_from="benchmark"), rounds)
    report("reset to an edit, without it", lambda n: sandbox.reset(edited[n]), rounds)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"  peak memory of this process   {peak_mb:>10} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["docker", "bubblewrap"])
    parser.add_argument("--files", type=int, nargs="+", default=[100, 50_000])
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    for files in options.files:
        with (
            SandboxPool(Settings.load().home, progress=print) as pool,
            pool.lease(
                tenant="benchmark",
                job="benchmark",
                environment=Environment(toolchain_image="base"),
                tree=Tree.of({}),
                config=SandboxConfig(backend=options.backend),
                setup_seconds=60,
                stop=threading.Event(),
            ) as sandbox,
        ):
            print(f"{sandbox.facts.backend}, {files:,} files")
            measure(sandbox, files, options.rounds)


if __name__ == "__main__":
    main()
