"""The time and peak memory of `patchwall stats` and `patchwall plan`, as the store grows tenfold.

python -m benchmarks.stats [--stored 100000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = ("stats --json", "plan --allowance 1000000 --json")
# In a process of its own, since a child's peak memory starts at its parent's.
_SEED = """
import sys
from benchmarks import seeding
from patchwall.service import Service
from patchwall_core.settings import Settings
with Service.open(Settings.load()) as service:
    seeding.seed(service, done=int(sys.argv[1]), queued=0)
"""


def measure(stored: int, home: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PATCHWALL_")}
    variables["PATCHWALL_HOME"] = str(home)
    subprocess.run([sys.executable, "-c", _SEED, str(stored)], env=variables, check=True)
    for command in COMMANDS:
        started = time.perf_counter()
        words = [sys.executable, "-m", "patchwall", *command.split()]
        _, status, usage = os.wait4(subprocess.Popen(words, env=variables, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"patchwall {command} failed.")
        times = f"{time.perf_counter() - started:6.1f} s, {usage.ru_utime + usage.ru_stime:6.1f} s of CPU"
        print(f"{stored:>9,} patches  {times}, {usage.ru_maxrss / 1024:4.0f} MB  {command}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000)
    stored = parser.parse_args().stored
    for count in (stored // 10, stored):
        with tempfile.TemporaryDirectory() as home:
            measure(count, Path(home))


if __name__ == "__main__":
    main()
