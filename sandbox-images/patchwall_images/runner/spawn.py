"""Starting a process as the sandbox user."""

import os
import resource
import signal
from collections.abc import Sequence

from patchwall_images.runner.kernel import acting_as, volunteer_for_oom


class User:
    def __init__(self, uid: int, most_processes: int | None) -> None:
        self.uid, self._most_processes = uid, most_processes

    def pipe(self) -> tuple[int, int]:
        """One that the user may open again, as /dev/stdout for one."""
        with acting_as(self.uid):  # gVisor cannot always change a pipe's owner afterwards
            return os.pipe()

    def spawn(self, argv: Sequence[str], cwd: str, variables: dict[str, str], streams: Sequence[int]) -> int:
        if pid := os.fork():
            return pid
        try:
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            self._become()
            os.chdir(cwd)
            os.execvpe(argv[0], list(argv), variables)
        except (OSError, ValueError) as error:
            os.write(2, os.fsencode(f"cannot run {argv[0]} in {cwd}: {getattr(error, 'strerror', error)}\n"))
        finally:
            os._exit(127)

    def _become(self) -> None:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        volunteer_for_oom()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if self.uid != os.geteuid():
            os.setgroups([])
            os.setresgid(self.uid, self.uid, self.uid)
            os.setresuid(self.uid, self.uid, self.uid)
        if self._most_processes:
            hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
            most = self._most_processes if hard < 0 else min(hard, self._most_processes)
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
