"""Set-up: once, with the host's settings and a network, and bounded on disk."""

import secrets
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from patchwall_core.config import SandboxConfig
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.tree import Tree
from patchwall_worker.sandbox import host_settings, recipes
from patchwall_worker.sandbox.failures import failure
from patchwall_worker.sandbox.pool import SandboxPool
from tests.support.sandboxes import BACKENDS, BASE, DOCKER, NO_FILES, lease, sh

pytestmark = pytest.mark.usefixtures("own_cache")


def with_setup(*commands, **fields):
    return BASE.model_copy(update={"setup": commands, **fields})


@pytest.fixture
def pool(tmp_path, own_cache):
    with SandboxPool(tmp_path) as sandboxes:
        yield sandboxes


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.paths = []
        running.call = f'python3 -Sc "import socket; s = socket.create_connection({running.server_address}); '
        running.call += "s.send(b'GET /setup HTTP/1.0\\r\\n\\r\\n'); s.recv(1)\""
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize("backend", BACKENDS)
def test_set_up_gets_the_hosts_settings_and_later_runs_only_its_products(
    pool, backend, tmp_path, monkeypatch
):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nOURS\n-----END CERTIFICATE-----\n")
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = https://index.invalid/simple\nuser = true\n")
    (tmp_path / "npmrc").write_text("registry=https://npm.invalid/\n")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("FTP_PROXY", "http://proxy.invalid")
    monkeypatch.setenv("UNRELATED", "x")
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    environment = with_setup(
        'grep -q OURS "$PIP_CERT"; grep -q npm.invalid ~/.npmrc',
        'test "$FTP_PROXY"; test -z "$UNRELATED$PIP_USER"',
        'test "$PIP_INDEX_URL" = https://index.invalid/simple',
        "umask 077; mkdir /env/bin; cp tool /env/bin/true; chmod u+x /env/bin/true; touch /tmp/left left",
        root="sub",
        variables={"WORD": "hello"},
    )
    with lease(pool, backend, environment, Tree.of({"sub/tool": "#!/bin/sh\necho $WORD"})) as sandbox:
        sandbox.reset(NO_FILES)
        assert sandbox.run(["true"], seconds=60).output == "hello\n"
        assert sandbox.read("/**") == {}
        assert "invalid" not in sh(sandbox, "env")
        assert not sandbox.run(["touch", "/env/bin/true"], seconds=60).ok


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.slow
def test_threads_and_processes_build_an_environment_once(pool, backend, server, tmp_path, pytestconfig):
    environment = with_setup(server.call)
    code = (
        "import pathlib; from tests.support.sandboxes import *; print(flush=True)\n"
        f"with SandboxPool(pathlib.Path('{tmp_path}')) as pool:\n"
        f"    with lease(pool, '{backend}', {environment!r}): pass"
    )

    def enter(_):
        with lease(pool, backend, environment):
            pass

    argv = [sys.executable, "-c", code]
    with subprocess.Popen(argv, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(enter, range(4)))
    assert (other.returncode, server.paths) == (0, ["/setup"])


def test_tenants_do_not_share_what_a_set_up_installed(pool, server):
    for tenant in ("one", "two", "one"):
        with lease(pool, "bubblewrap", with_setup(server.call), tenant=tenant):
            pass
    assert len(server.paths) == 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_failure_names_its_cause_once_and_without_secrets(pool, backend, server, monkeypatch, own_cache):
    monkeypatch.setenv("PIP_INDEX_URL", "https://robot:s3cret%21@index.invalid/simple")
    command = (
        "echo $PIP_INDEX_URL s3cret!; echo 'fatal error: yaml.h: No such file or directory'; echo bye; false"
    )
    for _ in range(2):
        with (
            pytest.raises(EnvironmentFailed) as raised,
            lease(pool, backend, with_setup(server.call, command)),
        ):
            pass
        assert raised.value.message.endswith("failed: fatal error: yaml.h: No such file or directory.")
        assert "environment.packages" in raised.value.advice
        assert raised.value.log.startswith("[host setting] [host setting]\n")
    assert len(server.paths) == 1
    assert list(own_cache.glob("environments/*/")) == []


def test_a_failed_set_up_is_tried_again_after_a_while(pool, server, monkeypatch):
    monkeypatch.setattr("patchwall_worker.sandbox.pool.FAILURE_SECONDS", 0)
    for _ in range(2):
        with pytest.raises(EnvironmentFailed), lease(pool, "bubblewrap", with_setup(server.call, "false")):
            pass
    assert len(server.paths) == 2


def test_a_slow_set_up_names_its_budget(pool):
    slow = pool.lease(
        tenant="tests",
        job="slow",
        environment=with_setup("sleep 600"),
        tree=NO_FILES,
        config=SandboxConfig(backend="bubblewrap"),
        setup_seconds=0.1,
        stop=threading.Event(),
    )
    with pytest.raises(EnvironmentFailed, match=r"time limit.*budget\.setup_seconds"), slow:
        pass


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed", "SSL_CERT_FILE"),
        ("Temporary failure in name resolution", "PATCHWALL_SETUP_NETWORK"),
        ("Package 'x' requires a different Python: 3.11.2 not in '>=3.12'", "environment.python"),
        ("E: Unable to locate package libnone", "environment.packages"),
        ("ERROR: No matching distribution found for none", "PIP_INDEX_URL"),
        ("error: something new", "the fallback"),
    ],
)
def test_a_log_points_at_the_setting_that_mends_it(line, setting):
    failed = failure("Set-up", f"Collecting\n{line}\nsee above\n", "the fallback")
    assert failed.message == f"Set-up failed: {line}."
    assert setting in failed.advice


def test_scrubbing_covers_files_and_tokens_and_leaves_other_addresses():
    files = {"/tmp/home/.npmrc": b"registry=https://npm.invalid/x\n//npm.invalid/:_authToken=abc123def\n"}
    host = host_settings.HostSettings({"UV_INDEX_OWN_PASSWORD": "hunter22"}, files)
    log = (
        "GET https://npm.invalid/x/left-pad abc123def hunter22 host='npm.invalid' see https://docs.invalid/a"
    )
    expected = "GET # # # host='#' see https://docs.invalid/a".replace("#", "[host setting]")
    assert host.scrub(log) == expected


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.slow
def test_a_worker_has_the_hosts_network_only_if_the_operator_says_so(backend, server, tmp_path, monkeypatch):
    environment = with_setup(server.call)
    with (
        SandboxPool(tmp_path, owner="worker") as pool,
        pytest.raises(EnvironmentFailed),
        lease(pool, backend, environment),
    ):
        pass
    assert server.paths == []
    monkeypatch.setenv("PATCHWALL_SETUP_NETWORK", "host")
    with SandboxPool(tmp_path, owner="worker") as pool, lease(pool, backend, environment):
        assert server.paths == ["/setup"]


def test_the_size_limit_evicts_the_oldest_environment_that_is_not_in_use(tmp_path, monkeypatch, own_cache):
    monkeypatch.setenv("PATCHWALL_ENVIRONMENTS_MB", "3")
    first, second, third = (with_setup(f"head -c 1200000 /dev/urandom > /env/{name}") for name in "abc")
    with SandboxPool(tmp_path) as pool, lease(pool, "bubblewrap", first):
        for environment in (second, third):
            with lease(pool, "bubblewrap", environment):
                pass
    assert sorted(path.name for path in own_cache.glob("environments/*/env/*")) == ["a", "c"]


def test_an_evicted_environment_is_not_served_by_a_warm_sandbox(pool):
    for _ in range(2):
        with lease(pool, "bubblewrap", with_setup("echo here > /env/file")) as sandbox:
            sandbox.reset(NO_FILES)
            assert sh(sandbox, "cat /env/file") == "here\n"
        assert len(pool.environments.evict(float("inf"))) == 1


def test_kept_builds_stay_under_their_size_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHWALL_BUILDS_MB", "2")
    with SandboxPool(tmp_path) as pool, lease(pool, "bubblewrap") as sandbox:
        for name, size in (("old", 1_200_000), ("new", 1_200_000), ("huge", 3_000_000)):
            sandbox.reset(NO_FILES)
            sh(sandbox, f"head -c {size} /dev/urandom > /build/app")
            sandbox.keep(name)
        assert list(filter(sandbox.has_kept, ("old", "new", "huge"))) == ["new"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"programs": ("no-such-compiler",)}, "lacks no-such-compiler"),
        ({"image": "any"}, "Start a Docker engine"),
    ],
)
def test_bubblewrap_names_what_it_cannot_provide(pool, fields, message):
    with pytest.raises(EnvironmentFailed, match=message), lease(pool, "bubblewrap", with_setup(**fields)):
        pass


@pytest.mark.parametrize("backend", DOCKER)
def test_an_absent_image_or_dockerfile_names_its_setting(pool, backend, server):
    cases = [
        ({"image": f"127.0.0.1:{server.server_port}/none:1"}, "environment.image"),
        ({"image": "two words"}, "environment.image"),
        ({"dockerfile": "none"}, "environment.dockerfile"),
        ({"packages": ("two words",)}, "environment.packages"),
    ]
    for fields, setting in cases:
        with pytest.raises(EnvironmentFailed, match=setting), lease(pool, backend, with_setup(**fields)):
            pass


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
def test_a_repositorys_dockerfile_needs_no_python(backend, tmp_path):
    dockerfile = """\ufeffFROM patchwall-base\r
        RUN rm -r /usr/bin/python3* /usr/lib/python3* && mkdir -m 777 /data
        COPY . /copied
        ENV WORD=hello
        VOLUME /data
        USER nobody
        ENTRYPOINT ["false"]
    """
    tree = Tree.of(
        {"ci/Dockerfile": dockerfile, "kept": secrets.token_hex(), "left": "", ".dockerignore": "left"}
    )
    environment = with_setup("echo $WORD > /env/word", dockerfile="ci/Dockerfile", packages=("ed",))
    with SandboxPool(tmp_path) as pool, lease(pool, backend, environment, tree) as sandbox:
        sandbox.reset(NO_FILES)
        assert sh(sandbox, "cat /env/word; ls /copied; which ed").split() == [
            "hello",
            "ci",
            "kept",
            "/usr/bin/ed",
        ]
        assert sh(sandbox, "python3 -c 'import ctypes, hashlib, json; print(1)'") == "1\n"
        assert not sandbox.run(["touch", "/data/file"], seconds=60).ok
    with SandboxPool(tmp_path) as pool:
        broken = Tree.of({"Dockerfile": "FROM patchwall-base\nRUN echo 'error: on purpose' && false"})
        with (
            pytest.raises(EnvironmentFailed, match=r"on purpose.*Mend Dockerfile"),
            lease(pool, backend, with_setup(dockerfile="Dockerfile"), broken),
        ):
            pass
        removed = pool.containers().images.remove_all_but_current()
        assert set(removed) <= {entry.name for entry in pool.cache.glob("images/*/")}
    assert sorted(tag.partition(":")[0] for tag in removed) == ["patchwall-extended", "patchwall-repository"]


def test_a_damaged_kept_build_is_dropped(pool, own_cache):
    with lease(pool, "bubblewrap") as sandbox:
        sandbox.reset(NO_FILES)
        sh(sandbox, "echo built > /build/app")
        sandbox.keep("name")
        (blob,) = (path for path in own_cache.glob("builds/*/*") if not path.suffix)
        blob.write_bytes(b"")
        sandbox.reset(NO_FILES)
        sandbox.reset(NO_FILES, start_from="name")
        assert (sandbox.read("/**"), sandbox.has_kept("name")) == ({}, False)


def test_bubblewrap_shows_a_program_of_a_home_and_nothing_beside_it(pool, tmp_path, monkeypatch):
    for folder in ("bin", "lib"):
        (tmp_path / ".local" / folder).mkdir(parents=True)
    program = tmp_path / ".local/bin/compiler"
    program.write_text('#!/bin/sh\nfind "${0%/bin/*}" -mindepth 1 -printf "%P "')
    program.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    with lease(pool, "bubblewrap", with_setup(programs=("compiler",))) as sandbox:
        sandbox.reset(NO_FILES)
        assert sh(sandbox, "compiler") == "bin bin/compiler "


def test_only_a_dockerfiles_stages_get_the_hosts_settings():
    dockerfile = "from --platform=x one as first \nRUN echo select \\\n  from table\nFROM two\n"
    host = host_settings.HostSettings({"A": "secret", "B": "secret"}, {})
    added = "\nCOPY .patchwall-host /tmp/host\nARG A B\n"
    expected = f"from --platform=x ONE as first{added}RUN echo select \\\n  from table\nFROM TWO{added}"
    assert recipes.completed(dockerfile, str.upper, host) == expected
