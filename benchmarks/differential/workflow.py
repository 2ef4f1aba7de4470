"""The CI file in which a generated project states how it is installed and tested."""

from benchmarks.differential.project import Project


def workflow(p: Project) -> str:
    wanted = [*(["."] if p.backend else []), *p.tools]
    commands = [*([f"pip install {' '.join(wanted)}"] if wanted else []), p.command]
    heading = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    return heading + "      - uses: actions/checkout@v4\n" + "".join(f"      - run: {c}\n" for c in commands)
