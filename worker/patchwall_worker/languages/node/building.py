"""Makes a tree ready for its tests: links node_modules, and builds the packages that changed."""

import hashlib
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from patchwall_worker.languages.node.workspace import Build
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import BUILD, TOOLS, Outcome

RUN = ("sh", f"{TOOLS}/node_run.sh")
_TYPE_ERROR = re.compile(r"(?m)^(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) error TS")


def run_builds(
    shell: Shell,
    builds: Sequence[Build],
    run_script: Callable[[str], list[str]],
    may_fail: Callable[[str], bool],
) -> Outcome:
    """Up to the first that fails. tsc writes its output in spite of errors, so some files may have them."""
    outcome = Outcome(0)
    for build in builds:
        folder, seconds = build.package.folder, outcome.seconds
        stamp = f"{BUILD}/{hashlib.sha256(ascii(folder).encode()).hexdigest()}"
        clear = shlex.join(["rm", "-rf", "--", stamp, *build.products])
        script = shlex.join([*RUN, *run_script(str(build.package.build_script))])
        work = f"{clear} && cd {shlex.quote(f'./{folder}')} && {script} && echo {build.inputs} > {stamp}"
        outcome = shell.run(["sh", "-c", f"grep -qs {build.inputs} {stamp} || {{ {work}; }}"])
        outcome = replace(outcome, seconds=seconds + outcome.seconds)
        blamed = _TYPE_ERROR.findall(outcome.output)
        if blamed and all(may_fail(folder + path) for path in blamed):
            outcome = replace(outcome, exit_code=0)
        if not outcome.ok:
            break
    return outcome
