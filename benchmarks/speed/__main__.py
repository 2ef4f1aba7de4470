"""Times Patchwall in Docker, beside tools that only run the tests. Every verdict is checked.

python -m benchmarks.speed [SCENARIO...] [--full]

The baselines run releases from PyPI and Debian on this host, with no sandbox.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.speed.results import Results, Row
from benchmarks.speed.scenarios import SCENARIOS, Bench


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--patches", type=int, default=40, help="in each warm batch (default: 40)")
    parser.add_argument("--full", action="store_true", help="as many for slow suites and baselines too")
    parser.add_argument("--downloads", type=Path, default=Path.home() / ".cache/patchwall-benchmarks/speed")
    parser.add_argument("--json", type=Path, help="default: speed.json among the downloads")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no scenario {', '.join(sorted(unknown))}; choose from {', '.join(SCENARIOS)}")
    if options.patches < 2:
        parser.error("--patches must be 2 or more")
    for name in list(os.environ):
        if name.startswith("PATCHWALL_") or name == "PYTHONDONTWRITEBYTECODE":
            del os.environ[name]
    os.environ["PATCHWALL_DEPLOYMENT"] = f"speed-{os.getpid()}"  # so that we prune only what is ours
    options.downloads.mkdir(parents=True, exist_ok=True)
    results, failed = Results(options.json or options.downloads / "speed.json"), False
    for name in options.scenarios or SCENARIOS:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="patchwall-speed-") as folder:
            bench = Bench(Path(folder), options.downloads.resolve(), options.patches, options.full)
            try:
                for row in SCENARIOS[name](bench):
                    results.add(name, row)
            except Exception as error:
                traceback.print_exc()
                results.add(name, Row("FAILED", None, "", note=type(error).__name__))
                failed = True
            finally:
                bench.patchwall.remove_environments()
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(f"\nWritten to {results.path}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
