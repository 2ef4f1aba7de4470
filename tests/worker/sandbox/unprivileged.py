"""A throwaway user, with what a host would give a worker's: a delegated cgroup, or a Podman of its own."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from patchwall_worker.sandbox import cgroups, engine
from tests.support.waiting import wait_for

CHECKOUT = Path(__file__).parents[3]
PYTHON = f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}"
"""Ours may lie in root's home. The system's, of the same version, can import the same packages."""
_OF_ROOT = ("PATCHWALL_", "PYTEST_", "XDG_", "DOCKER_", "PYENV_", "TMPDIR", "CI")
_ENTER = """
mount --bind -o ro "$1" "$HOME/checkout"; mount --bind -o ro "$2" "$HOME/packages"; shift 2
while [ "$1" != -- ]; do echo 0 > "$1/cgroup.procs"; shift; done; shift
cd "$HOME/checkout"; exec setpriv --reuid "$USER" --regid "$USER" --clear-groups "$@"
"""


class User:
    def __init__(self, name, home):
        self.name, self.home, self.cgroups = name, home, []
        sources = [f"{home}/checkout/{part}" for part in ("core", "orchestrator", "worker", "sandbox-images")]
        self.variables = {key: value for key, value in os.environ.items() if not key.startswith(_OF_ROOT)} | {
            "HOME": str(home),
            "USER": name,
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "PYTHONPATH": ":".join([*sources, f"{home}/packages"]),
            "XDG_RUNTIME_DIR": f"{home}/run",
            "DOCKER_HOST": f"unix://{home}/run/podman.sock",
            "PATCHWALL_TEST_CACHE": f"{home}/cache",
            "PATCHWALL_CACHE": f"{home}/cache",
            "HYPOTHESIS_STORAGE_DIRECTORY": f"{home}/hypothesis",
        }

    def argv(self, *command):
        """The checkout may be closed to the user, so it is shown in a mount namespace of the command's."""
        shown = (CHECKOUT, sysconfig.get_path("purelib"))
        return ["unshare", "--mount", "sh", "-ec", _ENTER, "enter", *shown, *self.cgroups, "--", *command]

    def run(self, *command):
        argv = self.argv(*command)
        return subprocess.run(argv, env=self.variables, capture_output=True, text=True, check=False)

    def patchwall(self, *arguments):
        return self.run(PYTHON, "-c", "from patchwall.cli.main import main; main()", *arguments)

    def own(self, folder):
        subprocess.run(["chown", "-R", f"{self.name}:", folder], check=True)

    @contextmanager
    def delegated_cgroups(self):
        """Below our own, so that whatever limits us limits them too."""
        try:
            for parent in {cgroups.own_cgroup(name).folder for name in cgroups.CONTROLLERS.values()}:
                (parent / self.name).mkdir()
                self.cgroups.append(parent / self.name)
                self.own(parent / self.name)
            yield
        finally:
            while self.cgroups:
                remove = ["find", self.cgroups.pop(), "-depth", "-type", "d", "-delete"]
                wait_for(lambda argv=remove: _succeeds(argv), "an empty cgroup")

    @contextmanager
    def podman(self, runtime):
        socket = Path(self.variables["DOCKER_HOST"].removeprefix("unix://"))
        argv = self.argv("podman", "--runtime", runtime, "system", "service", "-t0", f"unix://{socket}")
        with subprocess.Popen(argv, env=self.variables, stdin=subprocess.DEVNULL, process_group=0) as service:
            try:
                wait_for(lambda: socket.exists() or service.poll() is not None, "Podman's socket")
                assert service.poll() is None
                yield
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(service.pid, signal.SIGKILL)
                service.wait()
                # This ends the process that keeps the user's namespace alive.
                self.run("podman", "--runtime", runtime, "system", "migrate")
                socket.unlink(missing_ok=True)

    def load(self, *images):
        """From root's engine, since a build would take minutes."""
        argv = self.argv("podman", "load", "--quiet")
        with (
            closing(engine.connect()) as client,
            subprocess.Popen(argv, env=self.variables, stdin=subprocess.PIPE) as loading,
        ):
            saved = client.get(f"{client.base_url}/images/get", params={"names": images}, stream=True)
            loading.stdin.writelines(saved.iter_content(1 << 20))
        assert loading.returncode == 0


def _succeeds(argv):
    return subprocess.run(argv, capture_output=True, check=False).returncode == 0


@contextmanager
def new_user():
    name, home = f"patchwall-{secrets.token_hex(4)}", Path(tempfile.mkdtemp(prefix="user-", dir="/tmp"))
    subprocess.run(["useradd", "--no-create-home", "--home-dir", home, name], check=True)
    try:
        for folder in ("checkout", "packages", "run", ".config/containers"):
            (home / folder).mkdir(parents=True)
        (home / ".config/containers/storage.conf").write_text('[storage]\ndriver = "overlay"\n')
        user = User(name, home)
        user.own(home)
        yield user
    finally:
        wait_for(lambda: _succeeds(["userdel", name]), "the end of the user's processes")
        shutil.rmtree(home)
