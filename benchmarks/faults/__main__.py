"""python -m benchmarks.faults 10000 --real 520 --faults 208"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.faults import run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=int, nargs="?", default=1000)
    parser.add_argument("--real", type=int, help="how many of them run real tests; by default all")
    parser.add_argument("--faults", type=int, help="by default one for each 20 patches")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder for the logs and traces")
    options = parser.parse_args()
    faults = options.faults or options.patches // 20
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        report = run(folder, options.patches, seed=options.seed, real=options.real, faults=faults)
    for name, value in vars(report).items():
        print(f"{name:<15} {dict(value) if isinstance(value, Counter) else value}")
    return int(bool(report.problems))


if __name__ == "__main__":
    sys.exit(main())
